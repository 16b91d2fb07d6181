"""The batch job: limits, gains and drive health, from the archive to Redis."""
