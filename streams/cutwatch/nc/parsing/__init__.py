"""What both languages share in reading text: which one it is, and its blocks."""
