"""The logic and the panels of the VolTextureSeg module."""
