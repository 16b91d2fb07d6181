"""Reports on a shift, a day or a week: their figures, and those in words and as CSV."""
