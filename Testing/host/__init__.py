"""What the tests need of 3D Slicer, whose application cannot be installed from a registry.

`mrml` starts Slicer's real scene and needs no Qt. `application` adds a strict stand-in for the
Qt layer on top of it.
"""
