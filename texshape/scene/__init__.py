"""The bridge to 3D Slicer: nodes, background jobs and shared widgets."""
