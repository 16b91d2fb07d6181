"""What makes it: the control, the axes and the drives, and their trace."""
