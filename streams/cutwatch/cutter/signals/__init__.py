"""From a recording's currents to features: its passes, speed and spectra."""
