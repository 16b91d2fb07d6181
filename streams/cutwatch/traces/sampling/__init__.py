"""From a file's rows and times to samples at one period. No I/O."""
