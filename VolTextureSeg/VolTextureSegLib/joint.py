"""How the joint's ROI and the threshold preview look."""

from dataclasses import replace

from texshape.imaging.box import Box
from texshape.scene import Node
from texshape.scene.nodes.derived import tie
from texshape.scene.nodes.markups import add_box
from VolTextureSegLib import roles

_JOINT_COLOUR = (1.0, 1.0, 1.0)


def add_joint(box: Box, volume: Node) -> Node:
    """Add the ROI round a scan's joint, as an outline."""
    roi = add_box(replace(box, name=f"{volume.GetName()} {roles.JOINT}"), _JOINT_COLOUR)
    roi.GetDisplayNode().SetFillVisibility(False)
    return tie(roi, roles.JOINT, volume)


def set_preview_threshold(preview: Node, threshold: float) -> None:
    """Show the voxels from `threshold` up in one colour. Nothing is recomputed."""
    lowest, highest = preview.GetImageData().GetScalarRange()
    display = preview.GetDisplayNode()
    display.SetAndObserveColorNodeID("vtkMRMLColorTableNodeCyan")
    display.SetInterpolate(False)
    display.SetAutoWindowLevel(False)
    # A window below every value puts all of them at the bright end.
    display.SetWindowLevelMinMax(lowest - (highest - lowest) - 1, lowest)
    display.SetAutoThreshold(False)
    display.SetThreshold(threshold, max(highest, threshold))
    display.SetApplyThreshold(True)
