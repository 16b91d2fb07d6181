"""Sinumerik Trace XML."""
