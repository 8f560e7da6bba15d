"""Knee cartilage: extraction from the bones, and measurement."""
