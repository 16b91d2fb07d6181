"""Cutter classifiers, tool changes and wear trends."""
