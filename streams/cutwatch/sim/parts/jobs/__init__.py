"""What is to be made: tools, cycles and programs."""
