"""Cartilage from a scan and its bones: prepare, choose a threshold, finish."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import ndimage

from texshape.cartilage.bones import Bones
from texshape.cartilage.candidates import Candidates, layer_candidates
from texshape.cartilage.joint import Joint, cut_joint, joint_box, locate_bones
from texshape.cartilage.measure import plate_measurements
from texshape.cartilage.names import Bone
from texshape.cartilage.paper import band_candidates
from texshape.cartilage.settings import CartilageSettings
from texshape.cartilage.table import Measurement
from texshape.cartilage.thickness import ThicknessMap, thickness_map
from texshape.cartilage.trust import review_cartilage
from texshape.errors import InputError
from texshape.imaging.box import Box
from texshape.imaging.content import bounding_window
from texshape.imaging.grid import Array, Grid
from texshape.imaging.orientation import reoriented
from texshape.imaging.resample import labels_on
from texshape.imaging.volume import Labels, Volume
from texshape.numerics.blas import one_blas_thread
from texshape.progress import Progress, silent, span
from texshape.review import Review
from texshape.settings import Method

_DEFAULTS = CartilageSettings()
# A group of voxels smaller than this is "isolated" (M-VTS section VI-D): 3 by 3 mm of thin plate.
_SMALLEST_ISLAND_MM3 = 10.0


@dataclass(frozen=True, eq=False)
class PreparedCartilage:
    """All the work that does not depend on the threshold."""

    grid: Grid
    joint: Joint
    candidates: Candidates

    @property
    def roi(self) -> Box:
        """The ROI that was given or proposed."""
        return self.joint.roi

    @property
    def threshold(self) -> float:
        """The automatic threshold."""
        return self.candidates.threshold

    @cached_property
    def threshold_range(self) -> tuple[float, float]:
        """From the threshold that keeps nearly all candidates to the one that keeps nearly none."""
        scores = np.append(self.candidates.scores[self.candidates.plates > 0], self.threshold)
        low, high = np.percentile(scores, (0.1, 99.9)).tolist()
        return min(low, self.threshold), max(high, self.threshold)

    @property
    def preview(self) -> Volume:
        """A part of the scan in which cartilage, before islands go, is `voxels >= threshold`."""
        low, high = self.threshold_range
        voxels = np.maximum(self.candidates.scores, np.float32(low - (high - low) - 1))
        return reoriented(Volume(voxels, self.joint.grid, "cartilage preview"), self.grid)


@dataclass(frozen=True, eq=False)
class CartilageResult:
    """The plates on the scan's grid, what was measured on them, and how they were found."""

    labels: Labels
    measurements: tuple[Measurement, ...]
    thickness_maps: tuple[ThicknessMap, ...]
    threshold: float
    roi: Box
    review: Review
    bones: Bones

    @cached_property
    def knee(self) -> Labels:
        """The plates with femur, tibia and patella."""
        owners, _ = self.bones.masks((slice(None),) * 3)
        bones = reoriented(Volume(owners, self.bones.given.grid), self.labels.grid).voxels
        voxels = np.where(self.labels.voxels > 0, self.labels.voxels, bones)
        segments = tuple(segment for bone in Bone for segment in (bone.segment, bone.plate))
        return Labels(voxels, self.labels.grid, segments)


def extract_cartilage(
    volume: Volume,
    bone: Labels,
    roi: Box | None = None,
    settings: CartilageSettings = _DEFAULTS,
    progress: Progress = silent,
) -> CartilageResult:
    """Find and measure the cartilage of one knee. `bone` may lie on any grid."""
    prepared = prepare_cartilage(volume, bone, roi, settings, span(progress, 0, 0.75))
    return finish_cartilage(prepared, settings, span(progress, 0.75, 1))


def propose_roi(volume: Volume, bone: Labels, settings: CartilageSettings = _DEFAULTS) -> Box:
    """Return the ROI that is used when none is given."""
    return joint_box(locate_bones(volume, bone, settings.bone_segments, None))


@one_blas_thread()
def prepare_cartilage(
    volume: Volume,
    bone: Labels,
    roi: Box | None = None,
    settings: CartilageSettings = _DEFAULTS,
    progress: Progress = silent,
) -> PreparedCartilage:
    """Find the bones and the voxels that may be cartilage."""
    progress(0, "Telling the bones apart")
    roi = roi or propose_roi(volume, bone, settings)
    bones = locate_bones(volume, bone, settings.bone_segments, roi)
    progress(0.15, "Finding the bone surfaces")
    joint = cut_joint(reoriented(volume, bones.given.grid), bones, roi)
    find = band_candidates if settings.method == Method.PAPER else layer_candidates
    return PreparedCartilage(volume.grid, joint, find(joint, span(progress, 0.3, 1)))


def finish_cartilage(
    prepared: PreparedCartilage,
    settings: CartilageSettings = _DEFAULTS,
    progress: Progress = silent,
) -> CartilageResult:
    """Apply the threshold, remove isolated voxels and measure the plates."""
    candidates = prepared.candidates
    threshold = prepared.threshold if settings.threshold is None else settings.threshold
    plates = candidates.plates * (candidates.scores >= np.float64(threshold))
    for bone in prepared.joint.surfaces:
        _remove_islands(plates, bone.plate.value, prepared.joint.grid)
    return _measured(prepared, plates, float(threshold), settings, progress)


def measure_cartilage(
    prepared: PreparedCartilage,
    drawn: Labels,
    settings: CartilageSettings = _DEFAULTS,
    progress: Progress = silent,
) -> CartilageResult:
    """Measure plates as they were drawn or edited, within the ROI. The result's threshold is NaN.

    `drawn` may lie on any grid. Its segments that are not named as a plate are ignored.
    """
    joint, names = prepared.joint, {segment.name for segment in drawn.segments}
    if not (named := [bone for bone in Bone if bone.plate.name in names]):
        wanted = ", ".join(f"'{bone.plate.name}'" for bone in Bone)
        raise InputError(f"There is no plate to measure. Name the segments {wanted}.")
    drawn = reoriented(labels_on(drawn, prepared.grid), joint.grid)
    plates, warnings = np.zeros_like(prepared.candidates.plates), []
    for bone in named:
        mask = drawn.mask(bone.plate.name)
        kept = mask[joint.window] & joint.inside & (bone in joint.surfaces)
        plates[kept] = bone.plate.value
        if lost := np.count_nonzero(mask) - np.count_nonzero(kept):
            warnings.append(
                f"{lost * joint.grid.voxel_volume:.1f} mm³ of the {bone.plate.name} is outside "
                "the ROI or has no bone, and was left out."
            )
    result = _measured(prepared, plates, math.nan, settings, progress)
    return replace(result, review=result.review + Review(warnings=tuple(warnings)))


@one_blas_thread()
def _measured(
    prepared: PreparedCartilage,
    plates: Array,
    threshold: float,
    settings: CartilageSettings,
    progress: Progress,
) -> CartilageResult:
    joint = prepared.joint
    rows: list[Measurement] = []
    maps = {}
    for done, (bone, surface) in enumerate(joint.surfaces.items()):
        progress(done / len(joint.surfaces), f"Measuring the {bone.plate.name}")
        plate = plates == bone.plate.value
        maps[bone] = thickness_map(bone.plate, plate, joint.grid, surface, joint.roi)
        rows += plate_measurements(joint, bone, plate, maps[bone], settings.side)
    review = review_cartilage(joint, plates, maps) + prepared.candidates.review
    labels = _on_scan_grid(plates, prepared)
    progress(1, "Done")
    return CartilageResult(
        labels, tuple(rows), tuple(maps.values()), threshold, joint.roi, review, joint.bones
    )


def _remove_islands(plates: Array, value: int, grid: Grid) -> None:
    mask = plates == value
    if mask.any():
        window = bounding_window(mask)
        part = mask[window]
        numbers = ndimage.label(part, np.ones((3, 3, 3)))[0][part]
        large = np.bincount(numbers) * grid.voxel_volume >= _SMALLEST_ISLAND_MM3
        plates[window][part] = value * large[numbers]


def _on_scan_grid(plates: Array, prepared: PreparedCartilage) -> Labels:
    grid = prepared.grid
    labels = Labels(np.zeros(grid.shape, np.uint8), grid, tuple(bone.plate for bone in Bone))
    reoriented(labels, prepared.joint.grid).voxels[prepared.joint.window] = plates
    return labels
