"""The console on reactions."""
