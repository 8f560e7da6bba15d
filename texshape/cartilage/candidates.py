"""The voxels that may be cartilage, each with the highest threshold at which it still is."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from texshape.cartilage.claims import claim_voxels
from texshape.cartilage.columns import REACH_MM, Columns, bone_columns
from texshape.cartilage.joint import Joint
from texshape.cartilage.layer import find_layer
from texshape.cartilage.names import Bone
from texshape.cartilage.onset import (
    Brightness,
    Onset,
    cartilage_brightness,
    find_onset,
    local_level,
)
from texshape.cartilage.profiles import column_profiles
from texshape.cartilage.trim import overgrown_bones, trimmed
from texshape.imaging.grid import Array
from texshape.progress import Progress, span
from texshape.review import Review

# The darkest twentieth in and round the bones is cortex, meniscus and ligament.
_FLOOR_PERCENTILE = 5
# A bone's profiles reach two thirds of the way to the opposite bone, and so miss that one's edge.
_OWN_REACH = 2.0
# Cortex and suppressed marrow lie under this share of the level of cartilage.
_GAP_SHARE = 0.25
# Contact with other plates and with muscle hides about a fifth of a plate's outer edge.
_LEAST_EDGE_SHARE = 0.5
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
    review: Review


@dataclass(frozen=True, eq=False)
class _Survey:
    """What lies on each bone. Profiles and brightness count from the grey value `floor`."""

    columns: dict[Bone, Columns]
    profiles: dict[Bone, Array]
    onsets: dict[Bone, Onset]
    floor: float
    brightness: Brightness


def layer_candidates(joint: Joint, progress: Progress) -> Candidates:
    """Find the cartilage layer on each bone, and the threshold that suits it."""
    survey = _survey(joint, span(progress, 0, 0.6))
    half_bright = survey.floor + survey.brightness.typical / 2
    overgrown = overgrown_bones(joint, half_bright)
    if overgrown:
        survey = _survey(trimmed(joint, overgrown, half_bright), span(progress, 0.6, 0.7))
    plates, shortfall, reasons = _share_out(joint, survey, span(progress, 0.7, 1))
    chosen = np.flatnonzero(plates)
    values, lacking = joint.grey.voxels.ravel()[chosen], shortfall[chosen]
    threshold = _automatic_threshold(values[lacking == 0], survey.floor, survey.brightness.typical)
    scores = np.full(plates.shape, -np.inf, dtype=np.float32)
    # Voxels too dark for their place come in only as the threshold is lowered by what they lack.
    scores[chosen] = np.where(lacking > 0, np.minimum(values, threshold - lacking), values)
    warnings = tuple(
        f"The {bone.segment.name}'s segment reaches into the cartilage, so the two now overlap."
        for bone in overgrown
    )
    shape = joint.grid.shape
    return Candidates(
        plates.reshape(shape), scores.reshape(shape), threshold, Review(reasons, warnings)
    )


def _survey(joint: Joint, progress: Progress) -> _Survey:
    grey = joint.grey.voxels.ravel()
    columns = {}
    nearest = np.full(grey.size, REACH_MM, dtype=np.float32)
    for done, (bone, surface) in enumerate(joint.surfaces.items()):
        progress(done / len(joint.surfaces), f"Sampling round the {bone.segment.name}")
        column = columns[bone] = bone_columns(
            joint.owners == bone, joint.free, joint.grid, surface, joint.margins[bone]
        )
        nearest[column.voxel] = np.minimum(nearest[column.voxel], column.height)
    around = ((joint.owners.ravel() > 0) | (nearest < REACH_MM)) & joint.inside.ravel()
    floor = float(np.percentile(grey[around], _FLOOR_PERCENTILE)) if around.any() else 0.0
    profiles = {}
    for bone, column in columns.items():
        own = column.height <= _OWN_REACH * nearest[column.voxel]
        values = grey[column.voxel] - floor
        profiles[bone] = column_profiles(values, column, own, joint.surfaces[bone])
    onsets = {bone: find_onset(profiles[bone]) for bone in profiles}
    brightness = cartilage_brightness(list(onsets.values()), list(joint.margins.values()))
    return _Survey(columns, profiles, onsets, floor, brightness)


def _share_out(
    joint: Joint, survey: _Survey, progress: Progress
) -> tuple[Array, Array, tuple[str, ...]]:
    """Return each voxel's plate and shortfall in grey, and any doubts about the layers.

    Where plates meet, the deeper claim wins.
    """
    reasons = []
    grey, fluid = joint.grey.voxels.ravel(), survey.brightness.fluid
    plates = np.zeros(grey.size, dtype=np.uint8)
    past, shortfall = np.zeros((2, grey.size), dtype=np.float32)
    for done, (bone, surface) in enumerate(joint.surfaces.items()):
        progress(done / len(joint.surfaces), f"Finding the {bone.plate.name}")
        columns, margin = survey.columns[bone], joint.margins[bone]
        level = local_level(survey.onsets[bone], margin, survey.brightness, surface)
        layer = find_layer(survey.profiles[bone] / level[:, None], fluid, margin, surface)
        if layer.edge_shows[layer.covered].sum() < _LEAST_EDGE_SHARE * layer.covered.sum():
            reasons.append(
                f"Most of the {bone.plate.name} shows no outer edge, so its thickness is a guess."
            )
        shares = (grey[columns.voxel] - survey.floor) / level[columns.point]
        claims = claim_voxels(shares, columns, layer, fluid, surface, joint.grid)
        wins = (plates[claims.voxel] == 0) | (claims.past < past[claims.voxel])
        won = claims.voxel[wins]
        plates[won], past[won] = bone.plate.value, claims.past[wins]
        shortfall[won] = (claims.shortfall * level[claims.point])[wins]
    return plates * joint.inside.ravel(), shortfall, tuple(reasons)


def _automatic_threshold(values: Array, floor: float, typical: float) -> float:
    """Return the low end of the layer's own grey values, judged from their clean upper half."""
    lowest, highest = (floor + share * typical for share in _THRESHOLD_SHARES)
    # The dark gap over a bone that ends short is no part of the layer.
    values = values[values > floor + _GAP_SHARE * typical]
    if len(values) == 0:
        return highest
    median, one_spread_up = np.percentile(values, (50, 84))
    threshold = np.clip(median - _SPREADS * (one_spread_up - median), lowest, highest)
    return float(np.float32(threshold))
