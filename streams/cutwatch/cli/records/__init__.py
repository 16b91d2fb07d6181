"""The commands that show, change or look after what a plant has stored."""
