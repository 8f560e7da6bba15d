"""The surface of a mask, as the points that a shape is fitted to."""

from dataclasses import dataclass

import numpy as np

from texshape.imaging.content import bounding_window
from texshape.imaging.grid import Array, Grid
from texshape.imaging.separable import blur

# More than any shape has landmarks to follow them with.
_MOST_POINTS = 4000


@dataclass(frozen=True, eq=False)
class Boundary:
    """RAS points with outward normals and their share of the area, seen within `view`.

    A point that `is_cut` lies where the scan ends: the object reaches at least that far.
    """

    points: Array
    normals: Array
    areas: Array
    is_cut: Array
    view: Grid


def mask_boundary(mask: Array, grid: Grid, view: Grid | None = None) -> Boundary:
    """Sample a non-empty mask's surface. Where the grid's edge cuts it, points are marked.

    `view` is the scan's field of view, if `grid` is only a part of it.
    """
    window = bounding_window(mask, margin=3)
    part, mask = grid.crop(window).padded(1), np.pad(mask[window], 1)
    # Smoothing puts the points between voxel centres, and gives them normals.
    field = blur(mask, 0.7 * np.sqrt(part.spacing.max() / part.spacing)) * 0.9 + 0.1 * mask
    faces = [np.argwhere(np.diff(mask, axis=axis)) for axis in range(3)]
    axes = np.repeat(np.arange(3), [len(each) for each in faces])
    chosen = np.random.default_rng(0).permutation(len(axes))[:_MOST_POINTS]
    lower, axes = np.concatenate(faces)[chosen], axes[chosen]
    step = np.eye(3, dtype=int)[axes]
    slope = (_slope(field, lower) + _slope(field, lower + step)) @ part.inverse[:3, :3]
    normals = -slope / np.maximum(np.linalg.norm(slope, axis=1, keepdims=True), 1e-9)
    facing = np.abs((normals * part.directions.T[axes]).sum(axis=1))
    areas = (facing + 0.01) / part.spacing[axes]
    points = part.to_world(lower + step / 2)
    is_cut = ~grid.contains(points, margin=0.1)
    return Boundary(points, normals, areas / areas.sum(), is_cut, view or grid)


def _slope(field: Array, voxels: Array) -> Array:
    last = np.array(field.shape) - 1
    return np.stack(
        [
            field[tuple(np.minimum(voxels + step, last).T)]
            - field[tuple(np.maximum(voxels - step, 0).T)]
            for step in np.eye(3, dtype=int)
        ],
        axis=1,
    )
