"""Work that runs to an end: calibrating, learning, checking files and recomputing limits."""
