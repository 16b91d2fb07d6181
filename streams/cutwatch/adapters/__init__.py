"""What publishes a machine's samples."""
