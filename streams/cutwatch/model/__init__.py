"""Signals, channels, records, kinds and reasons: what every layer speaks of."""
