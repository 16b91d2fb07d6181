"""OPC UA: variables in the PLC's own server."""
