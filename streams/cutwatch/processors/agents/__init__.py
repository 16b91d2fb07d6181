"""The Faust app, for what happens once a cut, a waveform or an alarm."""
