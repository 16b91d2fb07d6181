"""SQL, which holds the truth, and Redis, which caches limits for the monitors."""
