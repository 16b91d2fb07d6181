"""Folders into which a control exports traces."""
