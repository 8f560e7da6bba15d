"""A result's 3D surfaces, made by Slicer's own converter without keeping the user waiting."""

from typing import Any

import numpy as np
import slicer

from texshape.imaging.grid import Array
from texshape.imaging.volume import Labels
from texshape.scene import Node
from texshape.scene.nodes.segmentations import own_layers, segments_of, set_segments

_SURFACE = "Closed surface"
# Slicer's default surfaces take seconds above this; its surface nets are six times quicker.
_MOST_VOXELS_FOR_DEFAULT = 2_000_000
# Above this the surfaces have millions of triangles, which also make the 3D view sluggish.
_MOST_LABELLED_VOXELS = 8_000_000
_SEE_THROUGH = 0.12
# Voxels along each axis that are enough to tell what surrounds what.
_SAMPLES = 48


def show_in_3d(node: Node, labels: Labels) -> None:
    """Give a node that holds `labels` its surfaces, see-through where one encloses another."""
    segmentation = node.GetSegmentation()
    large = any(layer.grid.size > _MOST_VOXELS_FOR_DEFAULT for layer in own_layers(segmentation))
    _choose_converter(segmentation, nets=large)
    if np.count_nonzero(labels.voxels) > _MOST_LABELLED_VOXELS:
        _borrow_surfaces(segmentation, _halved(labels))
    else:
        node.CreateClosedSurfaceRepresentation()
    sample = labels.voxels[tuple(np.s_[:: 1 + size // _SAMPLES] for size in labels.grid.shape)]
    for segment in segments_of(segmentation):
        if _hides_another(sample, segment.GetLabelValue()):
            segment_id = segmentation.GetSegmentIdBySegment(segment)
            node.GetDisplayNode().SetSegmentOpacity3D(segment_id, _SEE_THROUGH)


def _choose_converter(segmentation: Any, *, nets: bool) -> None:
    for parameter in ("Conversion method", "SurfaceNets smoothing"):
        segmentation.SetConversionParameter(parameter, str(int(nets)))


def _halved(labels: Labels) -> Labels:
    """Take every second voxel, but keep every slice that is twice as thick as the pixels."""
    thick = labels.grid.spacing >= 2 * labels.grid.spacing.min()
    return labels.crop(tuple(np.s_[:: 1 if keep else 2] for keep in thick))


def _borrow_surfaces(segmentation: Any, coarse: Labels) -> None:
    """Slicer makes its own again, from every voxel, when a segment is edited."""
    lender = slicer.vtkSegmentation()
    set_segments(lender, coarse)
    _choose_converter(lender, nets=True)
    lender.CreateRepresentation(_SURFACE)
    for segment, twin in zip(segments_of(segmentation), segments_of(lender), strict=True):
        segment.AddRepresentation(_SURFACE, twin.GetRepresentation(_SURFACE))
    segmentation.InvokeEvent(segmentation.ContainedRepresentationNamesModified)


def _hides_another(voxels: Array, value: int) -> bool:
    """Tell whether most of another segment has this one on both sides, along two axes."""
    own, between = voxels == value, np.zeros(voxels.shape, np.uint8)
    for axis in range(3):
        passed = own.cumsum(axis)
        between += (passed > 0) & (passed < passed.max(axis, keepdims=True))
    others = (voxels != 0) & ~own
    sizes = np.bincount(voxels[others])
    return bool((np.bincount(voxels[others], between[others] >= 2) > sizes / 2).any())
