"""The commands that run a plant, or one of its roles."""
