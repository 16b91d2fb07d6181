"""MQTT: plain JSON from a gateway, or a Sinumerik Edge's recording."""
