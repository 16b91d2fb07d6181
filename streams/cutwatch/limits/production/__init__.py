"""Calibrate drives from ordinary parts: every one has spindle ramps and rapid moves in the air."""
