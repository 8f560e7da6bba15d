"""Texture segmentation and shape-model recognition for medical scans."""

__version__ = "0.1.0"
