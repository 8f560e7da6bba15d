"""The bridge to 3D Slicer.

`nodes` turns MRML nodes into library values and back, and needs no Qt. `work` is what runs
between the two, and needs no Slicer, so that a child process can run it. `gui` is what the
modules' panels share.
"""

from typing import Any

Node = Any
"""An MRML node. Slicer's classes carry no type information."""

Widget = Any
"""A Qt object, as PythonQt shows it."""
