"""Oriented boxes, as Slicer's markup ROIs."""

from __future__ import annotations

from dataclasses import dataclass, field
from itertools import product

import numpy as np
from numpy.typing import ArrayLike

from texshape.imaging.grid import Array, Grid, Window


@dataclass(frozen=True, eq=False)
class Box:
    """A box in RAS millimetres. The columns of `axes` are the unit vectors along its `size`."""

    name: str
    centre: Array
    size: Array
    axes: Array = field(default_factory=lambda: np.eye(3))

    @property
    def corners(self) -> Array:
        """The eight corners."""
        return (
            self.centre + (np.array(list(product((-0.5, 0.5), repeat=3))) * self.size) @ self.axes.T
        )

    def contains(self, points: ArrayLike) -> Array:
        """Tell which RAS points are inside."""
        local = (np.asarray(points) - self.centre) @ np.linalg.inv(self.axes).T
        return (np.abs(local) <= np.asarray(self.size) / 2).all(axis=-1)

    def moved(self, matrix: Array) -> Box:
        """Return the box under a world transform."""
        edges = matrix[:3, :3] @ self.axes
        stretch = np.linalg.norm(edges, axis=0)
        centre = matrix[:3, :3] @ self.centre + matrix[:3, 3]
        return Box(self.name, centre, self.size * stretch, edges / stretch)

    def cover(self, grid: Grid) -> tuple[Window, Array]:
        """Return a window of `grid`, and the mask of its voxels whose centres are inside.

        A box thinner than a voxel counts as one voxel thick, so it never falls between slices.
        """
        to_local = np.linalg.inv(self.axes)
        steps = to_local @ grid.affine[:3, :3]
        size = np.maximum(self.size, np.abs(steps).max(axis=1))
        window = grid.window(Box(self.name, self.centre, size, self.axes).corners)
        indices = np.ogrid[window]
        offsets = to_local @ (grid.affine[:3, 3] - self.centre)
        inside = np.ones([part.stop - part.start for part in window], dtype=bool)
        for row, offset, half in zip(steps, offsets, size / 2 + 1e-4, strict=True):
            first, second, third = (
                (step * index).astype(np.float32) for step, index in zip(row, indices, strict=True)
            )
            inside &= np.abs(first + np.float32(offset) + second + third) <= half
        return window, inside

    def mask(self, grid: Grid) -> Array:
        """Return the mask of `cover` on the whole grid."""
        window, inside = self.cover(grid)
        whole = np.zeros(grid.shape, dtype=bool)
        whole[window] = inside
        return whole
