"""The files that a command is given, with their machine, program and tool."""
