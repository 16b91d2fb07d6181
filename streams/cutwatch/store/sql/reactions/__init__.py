"""Reactions in SQL: their steps, and the overrides that people have stored."""
