"""cutwatch: a tool-condition monitor for CNC machines. The Python API is `cutwatch.api`."""
