"""Names each cut as a machinist would, and finds its depth."""
