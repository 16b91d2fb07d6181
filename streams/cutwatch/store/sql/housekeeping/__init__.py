"""Rename, remove and move all that the database holds of a machine."""
