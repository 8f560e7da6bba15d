"""Results as segmentation nodes, which never replace a user's own or edited segments."""

import json
import zlib
from dataclasses import asdict, dataclass
from typing import Any, Generic, TypeVar

import numpy as np

from texshape.imaging.content import bounding_window
from texshape.imaging.volume import Labels
from texshape.review import Review
from texshape.scene import Node
from texshape.scene.nodes.derived import add_node, is_tied, tie
from texshape.scene.nodes.segmentations import SEGMENTATION, own_layers, segments_of, write_labels
from texshape.scene.nodes.volumes import Scan

R = TypeVar("R")

_FINGERPRINT = "texshape.fingerprint"
_REVIEW = "texshape.review"
# Slicer's default surfaces take seconds above this; its surface nets are six times quicker.
_MOST_VOXELS_FOR_SINC = 2_000_000


@dataclass(frozen=True)
class Output(Generic[R]):
    """What a job put in the scene, and the library's own `result`."""

    segmentation: Node
    table: Node
    review: Review
    result: R


def add_result(
    labels: Labels, review: Review, scan: Scan, role: str, output: Node | None = None
) -> Node:
    """Show labels on the scan's own grid, under its transform and in its study.

    They go into `output` only if that is empty, or is this job's earlier result for this scan and
    has not been edited. Otherwise they go into a new node.
    """
    own = scan.placement.labels_in_node(labels, scan.own_grid)
    if output is None or not _is_replaceable(output, role, scan.node):
        output = add_node(SEGMENTATION, f"{scan.node.GetName()} {role}")
    write_labels(own, tie(output, role, scan.node), scan.node)
    output.SetAttribute(_FINGERPRINT, _fingerprint(output))
    store_review(output, review)
    _add_surfaces(output)
    return output


def store_review(node: Node, review: Review) -> None:
    """Keep a review on a node, so that it is saved with the scene."""
    node.SetAttribute(_REVIEW, json.dumps(asdict(review)))


def stored_review(node: Node | None) -> Review | None:
    """Return the review that a node carries, if any."""
    if node is None or not (stored := node.GetAttribute(_REVIEW)):
        return None
    return Review(**{name: tuple(sentences) for name, sentences in json.loads(stored).items()})


def _is_replaceable(node: Node, role: str, volume: Node) -> bool:
    if node.GetScene() is None or not node.IsA(SEGMENTATION):
        return False
    if node.GetSegmentation().GetNumberOfSegments() == 0:
        return True
    return is_tied(node, role, volume) and node.GetAttribute(_FINGERPRINT) == _fingerprint(node)


def _fingerprint(node: Node) -> str:
    """Sum up the segments, whatever empty margin saving and loading gives their layers."""
    checksum = 0
    for layer in own_layers(node.GetSegmentation()):
        described = [(each.name, np.round(each.colour, 2).tolist()) for each in layer.segments]
        checksum = zlib.crc32(json.dumps(described).encode(), checksum)
        if (used := layer.voxels != 0).any():
            content = layer.crop(bounding_window(used))
            corner = np.rint(content.grid.affine[:3, 3] * 10).astype(np.int64)
            checksum = zlib.crc32(corner, zlib.crc32(content.voxels.copy(), checksum))
    return f"{checksum:08x}"


def _add_surfaces(node: Node) -> None:
    """Make the 3D surfaces, and let the view see through a segment that encloses another."""
    segmentation, display = node.GetSegmentation(), node.GetDisplayNode()
    large = any(layer.grid.size > _MOST_VOXELS_FOR_SINC for layer in own_layers(segmentation))
    segmentation.SetConversionParameter("Conversion method", str(int(large)))
    segmentation.SetConversionParameter("SurfaceNets smoothing", str(int(large)))
    node.CreateClosedSurfaceRepresentation()
    display.SetOpacity2DFill(0.3)
    surfaces = {
        segmentation.GetSegmentIdBySegment(segment): segment.GetRepresentation("Closed surface")
        for segment in segments_of(segmentation)
    }
    for segment_id, surface in surfaces.items():
        if any(other is not surface and _encloses(surface, other) for other in surfaces.values()):
            display.SetSegmentOpacity3D(segment_id, 0.12)


def _encloses(outer: Any, inner: Any) -> bool:
    """Compare bounds, allowing a twentieth for surfaces that both end at the scan's edge."""
    if not (outer.GetNumberOfPoints() and inner.GetNumberOfPoints()):
        return False
    (low, high), (inner_low, inner_high) = (
        np.reshape(surface.GetBounds(), (3, 2)).T for surface in (outer, inner)
    )
    slack = (high - low) / 20
    larger = np.prod(high - low) > np.prod(inner_high - inner_low)
    return bool(larger and (low - slack <= inner_low).all() and (inner_high <= high + slack).all())
