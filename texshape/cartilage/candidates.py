"""The voxels that may be cartilage, each with the highest threshold at which it still is."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from texshape.cartilage.articular import articular_margin
from texshape.cartilage.claims import claim_voxels
from texshape.cartilage.columns import REACH_MM, Columns, bone_columns
from texshape.cartilage.joint import Joint
from texshape.cartilage.layer import find_layer
from texshape.cartilage.names import Bone
from texshape.cartilage.onset import cartilage_brightness, find_onset, local_level
from texshape.cartilage.profiles import column_profiles
from texshape.imaging.grid import Array
from texshape.progress import Progress, span

# The darkest twentieth in and round the bones is cortex, meniscus and ligament.
_FLOOR_PERCENTILE = 5
# A bone's profiles reach two thirds of the way to the opposite bone, and so miss that one's edge.
_OWN_REACH = 2.0
# The automatic threshold lies this many deviations under the layer's median grey value, and
# between these shares of the way from cortex to cartilage.
_SPREADS, _THRESHOLD_SHARES = 2.5, (0.05, 0.45)


@dataclass(frozen=True, eq=False)
class Candidates:
    """Each voxel's plate value (0 for none) and its score, and the automatic threshold.

    A score is the voxel's grey value or less, so no voxel under a threshold is ever kept.
    """

    plates: Array
    scores: Array
    threshold: float


def layer_candidates(joint: Joint, progress: Progress) -> Candidates:
    """Find the cartilage layer on each bone; where plates meet, the deeper claim wins."""
    grey = joint.grey.voxels.ravel()
    columns, profiles, floor = _sample(joint, span(progress, 0, 0.7))
    margins = {
        bone: articular_margin(joint.frame, joint.bones, bone, surface)
        for bone, surface in joint.surfaces.items()
    }
    onsets = {bone: find_onset(profiles[bone]) for bone in profiles}
    brightness = cartilage_brightness(list(onsets.values()), list(margins.values()))
    plates = np.zeros(grey.size, dtype=np.uint8)
    past, shortfall = np.zeros((2, grey.size), dtype=np.float32)
    for done, (bone, surface) in enumerate(joint.surfaces.items()):
        progress(0.7 + 0.3 * done / len(columns), f"Finding the {bone.plate.name}")
        level = local_level(onsets[bone], margins[bone], brightness, surface)
        layer = find_layer(
            profiles[bone] / level[:, None], brightness.fluid, margins[bone], surface
        )
        shares = (grey[columns[bone].voxel] - floor) / level[columns[bone].point]
        claims = claim_voxels(shares, columns[bone], layer, brightness.fluid, surface, joint.grid)
        wins = (plates[claims.voxel] == 0) | (claims.past < past[claims.voxel])
        won = claims.voxel[wins]
        plates[won], past[won] = bone.plate.value, claims.past[wins]
        shortfall[won] = (claims.shortfall * level[claims.point])[wins]
    plates *= joint.inside.ravel()
    chosen = np.flatnonzero(plates)
    values, lacking = grey[chosen], shortfall[chosen]
    threshold = _automatic_threshold(values[lacking == 0], floor, brightness.typical)
    scores = np.full(grey.size, -np.inf, dtype=np.float32)
    # Voxels too dark for their place come in only as the threshold is lowered by what they lack.
    scores[chosen] = np.where(lacking > 0, np.minimum(values, threshold - lacking), values)
    return Candidates(plates.reshape(joint.grid.shape), scores.reshape(joint.grid.shape), threshold)


def _sample(
    joint: Joint, progress: Progress
) -> tuple[dict[Bone, Columns], dict[Bone, Array], float]:
    """Return each bone's columns and profiles, and the grey value that the profiles count from."""
    grey = joint.grey.voxels.ravel()
    columns = {}
    nearest = np.full(grey.size, REACH_MM, dtype=np.float32)
    for done, (bone, surface) in enumerate(joint.surfaces.items()):
        progress(done / len(joint.surfaces), f"Sampling round the {bone.segment.name}")
        column = columns[bone] = bone_columns(joint.owners == bone, joint.free, joint.grid, surface)
        nearest[column.voxel] = np.minimum(nearest[column.voxel], column.height)
    around = ((joint.owners.ravel() > 0) | (nearest < REACH_MM)) & joint.inside.ravel()
    floor = float(np.percentile(grey[around], _FLOOR_PERCENTILE))
    profiles = {}
    for bone, column in columns.items():
        own = column.height <= _OWN_REACH * nearest[column.voxel]
        values = grey[column.voxel] - floor
        profiles[bone] = column_profiles(values, column, own, joint.surfaces[bone])
    return columns, profiles, floor


def _automatic_threshold(values: Array, floor: float, typical: float) -> float:
    """Return the low end of the layer's own grey values, judged from their clean upper half."""
    lowest, highest = (floor + share * typical for share in _THRESHOLD_SHARES)
    if len(values) == 0:
        return highest
    median, one_spread_up = np.percentile(values, (50, 84))
    threshold = np.clip(median - _SPREADS * (one_spread_up - median), lowest, highest)
    return float(np.float32(threshold))
