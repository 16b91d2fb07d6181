"""Finding out what a source offers, and the settings that watch it: `cutwatch connect`."""
