"""A machine's way into Kafka, whatever its protocol."""
