"""Where on each bone of a knee cartilage can lie. All sizes are shares of the knee's own."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from texshape.cartilage.bones import Bones
from texshape.cartilage.identify import ANTERIOR, RIGHT, SUPERIOR
from texshape.cartilage.names import Bone
from texshape.cartilage.surface import Surface
from texshape.imaging.grid import Array

# The condyles lie within this height of the femur's lower end, in any adult.
_CONDYLES_MM = 35.0
# Seen from the side, condyles and trochlea are an oval about this high for its length.
_OVAL = 0.8
# Cartilage runs this far round the oval, forwards and backwards from straight down.
_ARC_DEGREES = 108.0
# The notch is cut deeper into the oval than this share of its radius; the trochlear groove is not.
_NOTCH = 0.66
# A femur's middle is hollowed to about half its radius. A rounder bone is not a femur.
_ROUND = 0.85
# The cruciate ligaments hold this share of the tibia's half width.
_EMINENCE = 0.14
# The plateau lies within this share of the oval's radius of the femur's lower end.
_PLATEAU = 0.55


@dataclass(frozen=True, eq=False)
class KneeFrame:
    """The middle and half length of the femur's oval, and the middle and half width of the tibia."""

    centre: Array
    radius: float
    tibia_middle: float
    tibia_half_width: float

    def radial(self, points: Array) -> Array:
        """Return the vectors from the knee's left-right axis to `points`, in radii."""
        return (points - self.centre) * (0, 1, 1) / self.radius


def middle_and_half(values: Array) -> tuple[float, float]:
    """Return the middle and half the length of a range, ignoring a few stray values."""
    low, high = np.percentile(values, (0.5, 99.5))
    return float(low + high) / 2, float(high - low) / 2


def joint_end(bones: Bones, bone: Bone) -> Array:
    """Return the points of a bone's wide end, without its shaft."""
    points = bones.points(bone)
    if bone is Bone.PATELLA:
        return points
    from_joint = points[:, SUPERIOR] * (1 if bone is Bone.FEMUR else -1)
    return points[from_joint < np.percentile(from_joint, 0.1) + _CONDYLES_MM]


def knee_frame(bones: Bones) -> KneeFrame | None:
    """Measure the knee, or return None if there is no femur with two condyles."""
    if Bone.FEMUR not in bones.found:
        return None
    points = joint_end(bones, Bone.FEMUR)
    middle, half_width = middle_and_half(points[:, RIGHT])
    forward, radius = middle_and_half(points[:, ANTERIOR])
    centre = np.array([middle, forward, np.percentile(points[:, SUPERIOR], 0.1) + _OVAL * radius])
    tibia = joint_end(bones, Bone.TIBIA) if Bone.TIBIA in bones.found else points
    frame = KneeFrame(centre, max(radius, 1.0), *middle_and_half(tibia[:, RIGHT]))
    return frame if _has_notch(frame, points, max(half_width, 1.0)) else None


def _has_notch(frame: KneeFrame, points: Array, half_width: float) -> bool:
    """Tell whether some strip near the middle reaches less far back and down than both sides."""
    reach = frame.radial(points) @ (0, -(0.5**0.5), -(0.5**0.5))
    strips = np.clip(((points[:, RIGHT] - frame.centre[RIGHT]) / half_width + 1) * 6, 0, 11)
    farthest = np.full(12, np.nan)
    np.fmax.at(farthest, strips.astype(int), reach)
    left, middle, right = farthest.reshape(3, 4)
    sides = np.minimum(np.fmax.reduce(left), np.fmax.reduce(right))
    return bool(np.fmin.reduce(middle) < _ROUND * sides)


def articular_margin(frame: KneeFrame | None, bone: Bone, surface: Surface) -> Array:
    """Return how far inside the articular surface each point lies; negative outside.

    The unit is the spread between knees, so the scan decides between about -1 and 1.
    """
    points, normals = surface.mesh.points, surface.normals
    if frame is None:
        return np.zeros(len(points))
    radial = frame.radial(points)
    radius = np.maximum(np.linalg.norm(radial, axis=1), 1e-6)
    outward = (normals * radial).sum(axis=1) / radius
    if bone is Bone.FEMUR:
        angle = np.degrees(np.arccos(np.clip(-radial[:, SUPERIOR] / radius, -1, 1)))
        margins = [(_ARC_DEGREES - angle) / 12, (radius - _NOTCH) / 0.08, (outward - 0.62) / 0.15]
    elif bone is Bone.TIBIA:
        aside = np.abs(points[:, RIGHT] - frame.tibia_middle) / max(frame.tibia_half_width, 1.0)
        below = -radial[:, SUPERIOR] - _OVAL
        margins = [
            (normals[:, SUPERIOR] - 0.65) / 0.15,
            (aside - _EMINENCE) / 0.06,
            (_PLATEAU - below) / 0.1,
            (0.72 - radial[:, ANTERIOR] - 0.45) / 0.12,
        ]
    else:
        margins = [(-outward - 0.5) / 0.15]
    return np.min(margins, axis=0)
