"""Metrics, cross-validation and phantoms."""
