"""The sample monitor: a consumer group that feeds the detection engine."""
