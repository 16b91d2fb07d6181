"""Running blocks in order: jumps, loops, calls and variables."""
