"""Which operation a cut is: by how it begins, or by its program."""
