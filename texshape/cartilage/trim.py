"""Gives back the cartilage that a bone segment has swallowed."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy import ndimage

from texshape.cartilage.joint import Joint
from texshape.cartilage.names import Bone

# A segment's rim is read at the first depth, and its marrow at the second.
_RIM_MM, _MARROW_MM = 0.4, 3.0
# No more than this is taken off: beyond it the segment is wrong, not merely rough.
_DEEPEST_MM = 1.6


def overgrown_bones(joint: Joint, bright: float) -> list[Bone]:
    """List the bones whose rim, over most of the joint, is `bright` while their marrow is not."""
    bones = []
    for bone, surface in joint.surfaces.items():
        articular = joint.margins[bone] >= 0
        points, normals = surface.mesh.points[articular], surface.normals[articular]
        rim, marrow = (
            ndimage.map_coordinates(
                joint.grey.voxels, joint.grid.to_index(points - depth * normals).T, order=1
            )
            for depth in (_RIM_MM, _MARROW_MM)
        )
        if np.count_nonzero((rim > bright) & (marrow < bright)) > len(points) / 2:
            bones.append(bone)
    return bones


def trimmed(joint: Joint, bones: list[Bone], bright: float) -> Joint:
    """Free the `bright` voxels of these bones that can be reached from outside: not a lesion's."""
    spacing = joint.grid.spacing
    removable = np.isin(joint.owners, bones) & (joint.grey.voxels > bright)
    free = joint.free
    for step in range(1, round(_DEEPEST_MM / spacing.min()) + 1):
        # An axis with larger voxels takes fewer steps.
        due = np.diff(np.floor(np.outer((step - 1, step), spacing.min() / spacing) + 0.4), axis=0)
        reach = np.ones(2 * due.ravel().astype(int) + 1, dtype=bool)
        free = ndimage.binary_dilation(free, reach, mask=removable)
    return replace(joint, owners=joint.owners * ~free, free=free)
