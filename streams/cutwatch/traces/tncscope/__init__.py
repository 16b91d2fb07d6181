"""Heidenhain TNCscope."""
