"""Plain and Sinumerik CSV."""
