"""Limits for a slow source: the load of a tool's whole work, by place."""
