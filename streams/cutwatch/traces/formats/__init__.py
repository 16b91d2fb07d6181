"""A folder a file format, and what they share. `registry.py` lists them."""
