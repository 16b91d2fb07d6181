"""Modbus TCP: a PLC, or remote I/O that is wired to a control."""
