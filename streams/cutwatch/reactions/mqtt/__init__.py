"""MQTT: topics that a PLC or its gateway follows."""
