"""The logic and the panels of the ModelRecognition module."""
