"""The user's corrections: point lists and painted strokes."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ModelRecognitionLib import roles
from texshape.errors import InputError
from texshape.imaging.grid import Array, Grid
from texshape.imaging.volume import Segment
from texshape.scene import Node
from texshape.scene.nodes.derived import derive, tie, tied_node
from texshape.scene.nodes.markups import add_markup, placed_points
from texshape.scene.nodes.segmentations import SEGMENTATION, read_layers
from texshape.scene.nodes.volumes import require

if TYPE_CHECKING:
    from texshape.delineation.marks import Mark

INSIDE, OUTSIDE = "inside", "outside"
_COLOURS = {INSIDE: (0.1, 0.9, 0.2), OUTSIDE: (1.0, 0.15, 0.15)}


@dataclass(frozen=True)
class Marks:
    """Point lists by object name, and a segmentation with segments named like "liver inside"."""

    inside: Mapping[str, Node]
    outside: Mapping[str, Node]
    strokes: Node | None

    @classmethod
    def of_scan(cls, volume: Node, objects: Sequence[Segment]) -> Marks:
        """Collect the marks that the panel made on a scan."""
        inside, outside = (
            {
                each.name: node
                for each in objects
                if (node := tied_node(f"{each.name} {side}", volume))
            }
            for side in (INSIDE, OUTSIDE)
        )
        return cls(inside, outside, tied_node(roles.STROKES, volume))

    @property
    def nodes(self) -> list[Node]:
        """Every node that holds marks."""
        nodes = [*self.inside.values(), *self.outside.values(), self.strokes]
        return [node for node in nodes if node is not None]

    def read(self, objects: Sequence[Segment], grid: Grid) -> list[Mark]:
        """Read the marks in world space."""
        from texshape.delineation.marks import Mark

        marks, names = [], [segment.name for segment in objects]
        for title, points in self._titled_points(grid):
            name, _, side = title.rpartition(" ")
            if not len(points):
                continue
            if name not in names or side not in _COLOURS:
                raise InputError(
                    f"The marks '{title}' belong to no object. Name them after one of "
                    f"{', '.join(names)}, followed by '{INSIDE}' or '{OUTSIDE}'."
                )
            marks.append(Mark(name, points, side == INSIDE))
        return marks

    def _titled_points(self, grid: Grid) -> Iterator[tuple[str, Array]]:
        for side, lists in ((INSIDE, self.inside), (OUTSIDE, self.outside)):
            for name, node in lists.items():
                require(node, "vtkMRMLMarkupsNode", "a point list")
                yield f"{name} {side}", placed_points(node)
        for layer in () if self.strokes is None else read_layers(self.strokes, grid):
            for stroke in layer.segments:
                yield stroke.name, layer.grid.to_world(np.argwhere(layer.voxels == stroke.value))


def point_list(volume: Node, name: str, side: str) -> Node:
    """Return a scan's list of points on one side of an object."""
    role = f"{name} {side}"
    return tied_node(role, volume) or tie(
        add_markup("vtkMRMLMarkupsFiducialNode", role, _COLOURS[side]), role, volume
    )


def stroke_segment(volume: Node, name: str) -> tuple[Node, str]:
    """Give a scan's strokes both segments for an object. Return the node and the inside's ID."""
    node = derive(SEGMENTATION, roles.STROKES, volume, f"{volume.GetName()} {roles.STROKES}")
    segmentation = node.GetSegmentation()
    if segmentation.GetNumberOfSegments() == 0:
        node.CreateDefaultDisplayNodes()
        node.SetAndObserveTransformNodeID(volume.GetTransformNodeID())
        node.SetReferenceImageGeometryParameterFromVolumeNode(volume)
    for side, colour in _COLOURS.items():
        if not segmentation.GetSegmentIdBySegmentName(f"{name} {side}"):
            segmentation.AddEmptySegment("", f"{name} {side}", colour)
    return node, segmentation.GetSegmentIdBySegmentName(f"{name} {INSIDE}")
