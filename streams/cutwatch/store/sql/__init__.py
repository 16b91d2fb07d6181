"""SQL, which holds the truth."""
