"""The trained models of both methods, as plain arrays. Their field names are stored."""
