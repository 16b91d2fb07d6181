"""Sinumerik Edge JSON."""
