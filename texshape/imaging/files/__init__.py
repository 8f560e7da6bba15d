"""Reading and writing scans, segmentations, markups, meshes and tables."""
