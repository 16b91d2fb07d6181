"""Alarms, operator feedback, and deliveries to subscribers."""
