"""Rename and remove a machine in every place that knows it, while the plant runs."""
