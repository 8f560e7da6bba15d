"""Femur, tibia and patella from any bone segmentation."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from texshape.cartilage.identify import OTHER_KNEE_MM, RIGHT, identify
from texshape.cartilage.names import Bone, is_fibula
from texshape.cartilage.pieces import Piece, coarse_bones, solid_pieces, window_round
from texshape.errors import InputError
from texshape.imaging.box import Box
from texshape.imaging.grid import Array, Window
from texshape.imaging.volume import Labels
from texshape.review import Review

# Peeled off in turn until femur and tibia come apart. The first removes skin, tendon and other
# thin false bone; the last still leaves a core of a patella.
_PEELS_MM = (3.0, 5.0, 7.0)
# A peeled core grows back this much farther than it shrank, to fill its corners.
_REGROWTH_MM = 4.0


@dataclass(frozen=True, eq=False)
class Bones:
    """The bone segments on the scan's grid, and a coarse map of which bone owns each place."""

    given: Labels
    coarse: Labels
    territory: Array
    found: tuple[Bone, ...]
    review: Review

    def points(self, bone: Bone) -> Array:
        """Return RAS points that fill a bone."""
        inside = (self.territory == bone) & (self.coarse.voxels > 0)
        return self.coarse.grid.to_world(np.argwhere(inside))

    def masks(self, window: Window) -> tuple[Array, Array]:
        """Return a window's `Bone` values, and the mask of all bone, with what was set aside."""
        part = self.given.crop(window)
        any_bone = np.zeros(part.grid.shape, dtype=bool)
        for segment in part.segments:
            any_bone |= part.voxels == segment.value
        to_coarse = self.coarse.grid.inverse @ part.grid.affine
        owners = self.territory
        for axis in (2, 1, 0):
            places = np.arange(part.grid.shape[axis]) * to_coarse[axis, axis] + to_coarse[axis, 3]
            owners = owners.take(np.floor(places + 0.501).astype(int), axis, mode="clip")
        return owners * any_bone, any_bone


def find_bones(given: Labels, roi: Box | None, scan: str) -> Bones:
    """Split the segments of `given` into the bones of the one knee that `roi` touches."""
    coarse = coarse_bones(given)
    if not coarse.voxels.any():
        names = ", ".join(f"'{segment.name}'" for segment in given.segments)
        raise InputError(
            f"The bone segments ({names}) have no voxels inside {scan}. "
            "Give the segmentation that belongs to this scan."
        )
    attempts = []
    for peel in _PEELS_MM:
        pieces = _pieces(coarse, roi, peel)
        found = identify(pieces, scan) if pieces else {}
        attempts.append((found, pieces, peel))
        if {Bone.FEMUR, Bone.TIBIA} <= set(found) or all(piece.bone for piece in pieces):
            break
    found, pieces, peel = max(attempts, key=lambda attempt: len(attempt[0]))
    if not found:
        where = f"the ROI '{roi.name}'" if roi else scan
        raise InputError(
            f"There is no femur, tibia or patella thicker than {2 * _PEELS_MM[0]:g} mm in {where}. "
            "Check the bone segments, and that the ROI lies on the joint."
        )
    territory = _territory(coarse, found, pieces, peel)
    return Bones(given, coarse, territory, tuple(found), _review(found, peel))


def _pieces(coarse: Labels, roi: Box | None, peel_mm: float) -> list[Piece]:
    segments = [segment for segment in coarse.segments if not is_fibula(segment)]
    pieces = [piece for segment in segments for piece in solid_pieces(coarse, segment, peel_mm)]
    if roi is None:
        return pieces
    # A bone that ends just outside the ROI may still have its cartilage inside.
    reach = replace(roi, size=roi.size + 2 * (peel_mm + _REGROWTH_MM))
    half_width = max(np.ptp(roi.corners[:, RIGHT]) / 2, OTHER_KNEE_MM)
    return [
        piece
        for piece in pieces
        if abs(piece.centre[RIGHT] - roi.centre[RIGHT]) < half_width
        and reach.contains(piece.points).any()
    ]


def _territory(
    coarse: Labels, found: dict[Bone, Piece], pieces: list[Piece], peel_mm: float
) -> Array:
    """Give each place to the nearest core, if it is near enough to have been peeled off it."""
    grid, reach = coarse.grid, peel_mm + _REGROWTH_MM
    set_aside = 255
    cores = np.zeros(grid.shape, dtype=np.uint8)
    for piece in pieces:
        named = piece.bone if piece.bone in found else None
        cores[tuple(piece.indices.T)] = named or set_aside
    for bone, piece in found.items():
        cores[tuple(piece.indices.T)] = bone
    window = window_round(cores % set_aside > 0, grid, reach)
    distance, nearest = ndimage.distance_transform_edt(
        cores[window] == 0, grid.spacing, return_indices=True
    )
    territory = np.zeros_like(cores)
    territory[window] = cores[window][tuple(nearest)] % set_aside * (distance <= reach)
    return territory


def _review(found: dict[Bone, Piece], peel_mm: float) -> Review:
    reasons = []
    guessed = not all(piece.bone for piece in found.values())
    if guessed and not {Bone.FEMUR, Bone.TIBIA} <= set(found):
        reasons.append(
            "The bone could not be split into a femur above a tibia, so the plates may be "
            "misnamed. Check that the bones are apart, or name the segments femur, tibia and "
            "patella."
        )
    if peel_mm > _PEELS_MM[0]:
        reasons.append(
            "Femur and tibia are joined in the bone segment, and cartilage is lost where they "
            "are. Correct the bone at the joint."
        )
    warnings = [
        f"No {bone.segment.name} was found, so there is no {bone.plate.name}."
        for bone in Bone
        if bone not in found
    ]
    return Review(tuple(reasons), tuple(warnings))
