"""From samples to cuts and alarms. Nothing outside this package reads the kernel's state."""
