"""The voxels that may be cartilage, each with the highest threshold at which it still is."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from texshape.cartilage.articular import articular_margin
from texshape.cartilage.columns import REACH_MM, Columns, bone_columns
from texshape.cartilage.joint import Joint
from texshape.cartilage.layer import P, Layer, find_layer, find_onset
from texshape.cartilage.profiles import column_profiles
from texshape.imaging.grid import Array
from texshape.progress import Progress


@dataclass(frozen=True, eq=False)
class Candidates:
    """Each voxel's plate value (0 for none) and its score, and the automatic threshold."""

    plates: Array
    scores: Array
    threshold: float


def layer_candidates(joint: Joint, progress: Progress) -> Candidates:
    """Find the cartilage layer on each bone."""
    columns = {}
    for bone, surface in joint.surfaces.items():
        columns[bone] = bone_columns(joint.owners == bone, joint.free, joint.grid, surface)
    grey = joint.grey.voxels.ravel()
    nearest = np.full(grey.size, REACH_MM, dtype=np.float32)
    for column in columns.values():
        nearest[column.voxel] = np.minimum(nearest[column.voxel], column.height)
    floor = float(np.percentile(grey[(joint.owners.ravel() > 0) | (nearest < REACH_MM)][::7], 5))
    profiles, margins, onsets = {}, {}, {}
    for bone, column in columns.items():
        own = column.height <= P["share"] * nearest[column.voxel]
        surface = joint.surfaces[bone]
        profiles[bone] = column_profiles(grey[column.voxel] - floor, column, own, surface)
        margins[bone] = articular_margin(joint.frame, bone, surface)
        onsets[bone] = find_onset(profiles[bone])
    levels = np.concatenate([o.level for o in onsets.values()])
    weights = np.concatenate([onsets[b].contrast * (margins[b] >= 0) for b in onsets]) + 1e-20
    low, typical, high = np.percentile(levels, (25, 50, 75), weights=weights, method="inverted_cdf")
    fluid = float(np.clip(1 + P["fl"] * (high - low) / 1.35 / typical, 1.3, 2))
    threshold = P["thr"]
    plates = np.zeros(grey.size, dtype=np.uint8)
    scores = np.full(grey.size, -np.inf, dtype=np.float32)
    claim = np.full(grey.size, np.inf, dtype=np.float32)
    P["dbg"] = dict(typ=typical, floor=floor, fluid=fluid)
    for bone, column in columns.items():
        surface = joint.surfaces[bone]
        layer = find_layer(profiles[bone] / typical, fluid, margins[bone], surface)
        P["dbg"][bone] = (layer, margins[bone], profiles[bone] / typical, column)
        slack = (
            np.minimum(
                np.abs(surface.normals @ joint.grid.affine[:3, :3]).sum(axis=1) * P["sl"], 1.0
            )
            + 0.15
        )
        past = column.height - layer.outer[column.point]
        keep = (
            layer.covered[column.point]
            & (past < slack[column.point])
            & joint.inside.ravel()[column.voxel]
        )
        voxel, point, past = column.voxel[keep], column.point[keep], past[keep]
        value = (grey[voxel] - floor) / typical
        level, beyond = layer.level[point], layer.beyond[point]
        clear = beyond < 0.75 * level
        half = beyond + P["half"] * (level - beyond)
        rim = clear & (past > -slack[point])
        score = np.where(rim, np.minimum(value, value - half + threshold), value)
        keep = (clear | (past <= 0)) & (value < fluid * 1.15) & (past < claim[voxel])
        voxel = voxel[keep]
        plates[voxel], scores[voxel], claim[voxel] = (
            bone.plate.value,
            floor + typical * score[keep],
            past[keep],
        )
    shape = joint.grid.shape
    return Candidates(
        plates.reshape(shape), scores.reshape(shape), float(floor + threshold * typical)
    )
