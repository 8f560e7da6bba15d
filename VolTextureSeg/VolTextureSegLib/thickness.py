"""Bone surfaces, coloured by the thickness of their cartilage."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import slicer
import vtk

from texshape.scene import Node
from texshape.scene.nodes.derived import add_node, derive, remove_node, tie, tied_nodes
from texshape.scene.nodes.surfaces import MODEL, write_mesh
from VolTextureSegLib import roles

if TYPE_CHECKING:
    from texshape.cartilage.thickness import ThicknessMap

_ARRAY = "Thickness (mm)"
# Bare bone is ivory. The rest grows lighter with thickness, so it reads without colour vision.
_COLOURS = (
    (0.00, 0.92, 0.89, 0.80),
    (0.04, 0.27, 0.00, 0.33),
    (0.28, 0.23, 0.32, 0.55),
    (0.52, 0.13, 0.57, 0.55),
    (0.76, 0.37, 0.79, 0.38),
    (1.00, 0.99, 0.91, 0.14),
)
# One scale for most knees, so that they can be compared by eye.
_USUAL_TOP_MM = 4


def thickness_models(segmentation: Node) -> list[Node]:
    """List the model nodes of a cartilage result."""
    return tied_nodes(roles.THICKNESS, segmentation)


def show_thickness(maps: Sequence[ThicknessMap], segmentation: Node) -> None:
    """Replace a result's thickness models. They start hidden, as they lie under its segments."""
    for earlier in thickness_models(segmentation):
        remove_node(earlier)
    top = max([_USUAL_TOP_MM, *(math.ceil(each.thickness_mm.max(initial=0)) for each in maps)])
    for number, plate in enumerate(maps):
        node = tie(
            add_node(MODEL, f"{plate.segment.name} thickness"), roles.THICKNESS, segmentation
        )
        display = write_mesh(plate.mesh, node, {_ARRAY: plate.thickness_mm}).GetDisplayNode()
        display.SetVisibility(False)
        display.SetActiveScalar(_ARRAY, vtk.vtkAssignAttribute.POINT_DATA)
        display.SetAndObserveColorNodeID(_colour_scale().GetID())
        display.SetScalarRangeFlag(display.UseManualScalarRange)
        display.SetScalarRange(0, top)
        display.SetScalarVisibility(True)
        if number == 0:
            legend = slicer.modules.colors.logic().AddDefaultColorLegendDisplayNode(node)
            legend.SetTitleText(_ARRAY)
            legend.SetNumberOfLabels(top + 1)


def _colour_scale() -> Node:
    node = derive("vtkMRMLProceduralColorNode", "thickness colours", None, "Cartilage thickness")
    node.SetType(node.User)
    ramp = vtk.vtkDiscretizableColorTransferFunction()
    for point in _COLOURS:
        ramp.AddRGBPoint(*point)
    node.SetAndObserveColorTransferFunction(ramp)
    return node
