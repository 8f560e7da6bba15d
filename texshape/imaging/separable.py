"""Filters that act on one axis at a time, as matrix products, which beat sliding windows."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from texshape.imaging.grid import Array, Grid

# Slabs of this many voxels stay in the cache, and bound the memory that a huge scan needs.
_SLAB_VOXELS = 2**20


def along_axes(
    voxels: Array, matrices: Sequence[Array], limits: tuple[float, float] | None = None
) -> Array:
    """Multiply each axis by its matrix, in float32, after clipping the voxels to `limits`."""
    first, second, third = matrices
    planes = np.empty((len(voxels), len(second), len(third)), dtype=np.float32)
    thickness = max(1, _SLAB_VOXELS // voxels[0].size)
    for start in range(0, len(voxels), thickness):
        slab = np.ascontiguousarray(voxels[start : start + thickness], dtype=np.float32)
        if limits:
            slab = slab.clip(*limits)
        rows = (slab.reshape(-1, slab.shape[2]) @ third.T).reshape(len(slab), -1, len(third))
        np.matmul(second, rows, out=planes[start : start + thickness])
    return (first @ planes.reshape(len(planes), -1)).reshape(len(first), *planes.shape[1:])


def blur(voxels: Array, sigma_voxels: ArrayLike) -> Array:
    """Smooth with a Gaussian that is renormalised at the edges."""
    sigmas = np.broadcast_to(sigma_voxels, 3).round(2).tolist()
    return along_axes(voxels, [_gaussian(*pair) for pair in zip(voxels.shape, sigmas, strict=True)])


def regrid(
    voxels: Array, source: Grid, target: Grid, limits: tuple[float, float] | None = None
) -> Array:
    """Resample between grids with parallel axes: by area to larger voxels, else linearly."""
    to_source = source.inverse @ target.affine
    matrices, window = [], []
    for axis in range(3):
        step, start = to_source[axis, [axis, 3]].round(6)
        weights = _overlaps(source.shape[axis], start + step * np.arange(target.shape[axis]), step)
        used = np.flatnonzero(weights.any(axis=0))
        window.append(slice(used[0], used[-1] + 1))
        matrices.append(np.ascontiguousarray(weights[:, window[-1]]))
    return along_axes(voxels[tuple(window)], matrices, limits)


def smooth_noise(shape: Sequence[int], knots: int, random: np.random.Generator) -> Array:
    """Draw a field of about unit spread that bends at `knots` places along each axis."""
    matrices = [_overlaps(knots, np.linspace(0, knots - 1, size), 1) for size in shape]
    return along_axes(1.7 * random.standard_normal((knots,) * 3), matrices)


def _overlaps(size: int, centres: Array, step: float) -> Array:
    """Weigh `size` voxels by their overlap with an interval round each centre."""
    width = max(step, 1)
    gaps = np.abs(centres.clip(0, size - 1)[:, None] - np.arange(size))
    return _unit_rows(((width + 1) / 2 - gaps).clip(0, 1))


@lru_cache(maxsize=256)
def _gaussian(size: int, sigma: float) -> Array:
    gaps = np.abs(np.arange(size)[:, None] - np.arange(size)) / max(sigma, 0.01)
    # Cut off, because subnormal weights make products many times slower.
    return _unit_rows(np.exp(-(gaps.clip(0, 5) ** 2) / 2) * (gaps < 4))


def _unit_rows(weights: Array) -> Array:
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)
