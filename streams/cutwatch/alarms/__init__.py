"""An alarm's life cycle, and floods of alarms."""
