"""From a source's own timing to evenly spaced samples."""
