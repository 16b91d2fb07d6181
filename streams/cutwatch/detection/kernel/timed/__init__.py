"""Stage 4 for a channel with no positions: its load shows its cuts, and time is their path."""
