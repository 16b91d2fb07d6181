"""Kafka and Avro: the messages, their topics, and the clients that carry them."""
