"""The part of a scan that the cartilage step works on, and the ROI that bounds it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from texshape.cartilage.frame import KneeFrame, joint_end, knee_frame
from texshape.cartilage.bones import Bones, find_bones
from texshape.cartilage.columns import REACH_MM
from texshape.cartilage.identify import SUPERIOR
from texshape.cartilage.names import Bone, bone_segments
from texshape.cartilage.surface import Surface, bone_surface
from texshape.errors import InputError
from texshape.imaging.box import Box
from texshape.imaging.grid import Array, Grid, Window
from texshape.imaging.orientation import canonical
from texshape.imaging.resample import labels_on
from texshape.imaging.volume import Labels, Volume

# Bone this far outside the ROI is kept, for the cartilage that it carries inside.
_MARGIN_MM = 5.0
# A proposed ROI holds this much of the tibia, below the femur's lower end.
_BELOW_FEMUR_MM = 15.0


@dataclass(frozen=True, eq=False)
class Joint:
    """A window of the scan in working order.

    `owners` holds `Bone` values. Of the voxels that are numbers, `free` marks those that are not
    bone, and `inside` those in the ROI.
    """

    grey: Volume
    window: Window
    roi: Box
    bones: Bones
    frame: KneeFrame | None
    owners: Array
    free: Array
    inside: Array
    surfaces: dict[Bone, Surface]

    @property
    def grid(self) -> Grid:
        """The window's grid."""
        return self.grey.grid


def locate_bones(volume: Volume, bone: Labels, names: tuple[str, ...], roi: Box | None) -> Bones:
    """Place the chosen segments on the scan, in working order, and split them into bones."""
    if min(volume.grid.shape) < 3:
        raise InputError(
            f"{volume.name} has only {min(volume.grid.shape)} slice(s). "
            "Cartilage is measured in 3D; give the whole series."
        )
    chosen = Labels(bone.voxels, bone.grid, bone_segments(bone, names))
    return find_bones(_handed(canonical(labels_on(chosen, volume.grid))), roi, volume.name)


def _handed(labels: Labels) -> Labels:
    """Turn the left-right axis by the bone's own lean, so mirrored knees give equal arrays."""
    values = [segment.value for segment in labels.segments]
    counts = np.isin(labels.voxels[::4, ::4], values).sum(axis=(0, 1))
    if counts.tolist() <= counts[::-1].tolist():
        return labels
    return labels.crop((slice(None), slice(None), slice(None, None, -1)))


def joint_box(bones: Bones) -> Box:
    """Propose an ROI: round the condyles, the top of the tibia and the patella."""
    if knee_frame(bones) is None:
        points = np.concatenate([bones.points(bone) for bone in bones.found])
    else:
        lowest = joint_end(bones, Bone.FEMUR)[:, SUPERIOR].min() - _BELOW_FEMUR_MM + REACH_MM
        points = np.concatenate([joint_end(bones, bone) for bone in bones.found])
        points = points[points[:, SUPERIOR] >= lowest]
    low, high = points.min(axis=0), points.max(axis=0)
    return Box("joint", (low + high) / 2, high - low + 2 * REACH_MM)


def cut_joint(scan: Volume, bones: Bones, roi: Box) -> Joint:
    """Cut the ROI out of a `scan` that is stored as the bones are."""
    window = scan.grid.window(roi.corners, _MARGIN_MM)
    part = scan.crop(window)
    grey = np.array(part.voxels, dtype=np.float32, order="C")
    finite = np.isfinite(grey)
    grey[~finite] = 0
    owners, any_bone = bones.masks(window)
    free = finite & ~any_bone
    surfaces = {bone: bone_surface(owners == bone, part.grid) for bone in bones.found}
    surfaces = {bone: surface for bone, surface in surfaces.items() if len(surface.normals)}
    inside = finite & roi.mask(part.grid)
    if not surfaces or not (inside & free).any():
        raise InputError(
            f"The ROI '{roi.name}' holds no bone surface in {scan.name}. Move it onto the joint."
        )
    volume = Volume(grey, part.grid, scan.name)
    return Joint(volume, window, roi, bones, knee_frame(bones), owners, free, inside, surfaces)
