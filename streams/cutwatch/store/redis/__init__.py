"""Redis, which caches limits for the monitors."""
