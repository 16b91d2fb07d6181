"""Fitting and cross-validating the classifiers."""
