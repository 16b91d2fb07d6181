"""Telling an MES of alarms and their life: over Kafka, webhooks and MQTT."""
