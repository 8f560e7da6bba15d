"""The lengths that a model works at, derived from its shapes and scans."""

from collections.abc import Sequence

import numpy as np

from texshape.imaging.grid import Array, Grid
from texshape.shape.model import Assembly
from texshape.tune import P

# Budgets that keep training near a minute, whatever the scans' size.
_MOST_COARSE_VOXELS = 700_000
_MOST_OBJECT_VOXELS = 300_000
_MOST_SURFACE_VOXELS = 50_000


def coarse_spacing(assembly: Assembly, grids: Sequence[Grid]) -> float:
    """Fit the assembly within the context's reach, yet keep a few voxels across each object."""
    smallest = min(shape.mean.volume() for shape in assembly.shapes)
    wanted = np.clip(np.cbrt(smallest) / 3, assembly.radius / 28, assembly.radius / P("cdiv", 18))
    voxel = np.median([grid.voxel_volume for grid in grids])
    view = np.median([grid.voxel_volume * grid.size for grid in grids])
    return float(max(wanted, np.cbrt(voxel), np.cbrt(view / _MOST_COARSE_VOXELS)))


def working_spacing(assembly: Assembly, grids: Sequence[Grid]) -> Array:
    """Resolve the thinnest object, but never finer than the scans."""
    shapes = assembly.shapes
    wanted = max(
        min(shape.depth for shape in shapes) / P("fdiv", 5),
        np.cbrt(sum(shape.mean.volume() for shape in shapes) / _MOST_OBJECT_VOXELS) * P("vb", 0.9),
        np.sqrt(sum(shape.mean.point_areas().sum() for shape in shapes) / _MOST_SURFACE_VOXELS),
    )
    return np.maximum(np.median([grid.spacing for grid in grids], axis=0), wanted)


def expected_errors(assembly: Assembly, coarse_mm: float) -> Array:
    """Say how far each shape is off after recognition: part of a coarse voxel, more if large."""
    depths = np.array([shape.depth for shape in assembly.shapes])
    return P("e0", 0.35) * coarse_mm + P("e1", 0.12) * depths
