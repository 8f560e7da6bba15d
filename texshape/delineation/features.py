"""What the learned data term measures at a voxel near an object's expected surface."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from texshape.delineation.prior import Prior
from texshape.imaging.grid import Array, Grid
from texshape.imaging.separable import blur
from texshape.numerics.stencil import Stencil, StencilReader, sphere_points
from texshape.shape.model import ShapeModel
from texshape.tune import P

_TONE, _SMOOTH, _BROAD, _ROUGHNESS = range(4)
_PATCH_VOXELS = 45
# Channel, radius in units, and number of directions.
_SHELLS = (
    (_SMOOTH, 0, 1), (_BROAD, 0, 1), (_ROUGHNESS, 0, 1),
    (_SMOOTH, 2.6, 18), (_SMOOTH, 4.5, 18), (_BROAD, 8, 14), (_ROUGHNESS, 2.6, 8),
)
# Distances along the shape's normal, in units.
_PROFILE = np.array([-5, -3.5, -2.4, -1.5, -0.8, 0.8, 1.5, 2.4, 3.5, 5], dtype=np.float32)
_BINS = 32


def unit_length(spacing: Array) -> float:
    """Return the length that features are scaled by: the side of a cube as large as a voxel."""
    return float(np.cbrt(np.prod(spacing)))


def patch_stencil(spacing: Array) -> Stencil:
    """Return the offsets for a working grid whose axes run superior, posterior and left."""
    lattice = Grid.axial((7, 7, 7), spacing)
    steps = np.indices(lattice.shape).reshape(3, -1).T - 3
    offsets = lattice.to_world(steps)
    # Thick slices count as nearer than they are, or the patch would never leave its own.
    nearness = np.linalg.norm(steps * np.sqrt(spacing), axis=1)
    patch = offsets[nearness <= np.sort(nearness)[_PATCH_VOXELS - 1] - 1e-9]
    shells = [
        (channel, unit_length(spacing) * radius * sphere_points(count, turn))
        for turn, (channel, radius, count) in enumerate(_SHELLS)
    ]
    return Stencil.join([(_TONE, patch), *shells])


@dataclass(frozen=True, eq=False)
class WorkingScan:
    """The feature channels on the working grid."""

    channels: Array
    grid: Grid

    @property
    def tones(self) -> Array:
        """The unsmoothed tones."""
        return self.channels[_TONE]


def working_scan(tones: Array, grid: Grid) -> WorkingScan:
    """Compute the channels."""
    unit = unit_length(grid.spacing) / grid.spacing
    smooth = blur(tones, 0.8 * unit)
    roughness = 4 * blur(np.abs(tones - smooth), unit)
    return WorkingScan(np.stack([tones, smooth, blur(tones, 2 * unit), roughness]), grid)


def claimed(priors: Sequence[Prior | None], grid: Grid) -> Array:
    """Add up what all the shapes expect, so that each can tell where its neighbours are."""
    total = np.zeros(grid.shape, dtype=np.float32)
    for prior in filter(None, priors):
        total[prior.window] += prior.likely
    return total


class BandFeatures:
    """Measures voxels of one object's window."""

    def __init__(
        self, scan: WorkingScan, prior: Prior, all_claims: Array, shape: ShapeModel, stencil: Stencil
    ) -> None:
        self._scan, self._prior, self._shape, self._stencil = scan, prior, shape, stencil
        self._unit = unit_length(scan.grid.spacing)
        self._tones = np.ascontiguousarray(scan.tones[prior.window])
        self._neighbours = all_claims[prior.window] - prior.likely
        self._odds, self._levels = _own_appearance(self._tones, prior)
        reach = self._unit / scan.grid.spacing
        self._smooth_odds = blur(self._odds, reach)
        core = prior.likely**2
        self._core = blur(core, 4 * reach) + np.float32(1e-3)
        self._core_tones = blur(core * self._tones, 4 * reach) + np.float32(1e-3) * self._levels[2]
        # Places are relative to the shape as it now lies.
        profiles = [prior.inside.sum(axis=axes) for axes in ((1, 2), (0, 2), (0, 1))]
        self._centre = np.array([each @ np.arange(len(each)) / each.sum() for each in profiles])

    def reader(self, axes: Array) -> StencilReader:
        """Prepare to measure with model space's `axes`, a 3 x 3 matrix into RAS."""
        return StencilReader(self._scan.channels, self._stencil, self._scan.grid.inverse[:3, :3] @ axes)

    def measure(self, voxels: Array, axes: Array, reader: StencilReader, identity: Array) -> Array:
        """Return a row for each of the window's `voxels`; `identity` says which object this is."""
        prior, grid = self._prior, self._scan.grid
        limits = np.array(prior.grid.shape, dtype=np.int32)[:, None] - 1
        strides = np.array([prior.inside[0].size, prior.grid.shape[2], 1], dtype=np.int32)[:, None]
        index = np.ascontiguousarray(voxels.T, dtype=np.int32)
        here = (index * strides).sum(axis=0)
        ahead, behind = here + strides * (index < limits), here - strides * (index > 0)
        slope = grid.inverse[:3, :3].T @ (prior.possible.take(behind) - prior.possible.take(ahead))
        steepness = np.sqrt((slope**2).sum(axis=0)) + 1e-9
        normals = slope / steepness
        steps = (self._unit * grid.inverse[:3, :3] @ normals).astype(np.float32)
        along = sum(
            np.rint(place + _PROFILE[:, None] * step).clip(0, limit).astype(np.int32) * stride
            for place, step, limit, stride in zip(index.astype(np.float32), steps, limits[:, 0].tolist(), strides[:, 0], strict=True)
        )
        to_model = np.linalg.inv(axes)
        places = to_model @ grid.affine[:3, :3] @ (index - self._centre[:, None]) / self._shape.radius
        core = self._core_tones.take(here) / self._core.take(here)
        maps = prior.inside, prior.likely, prior.possible, self._neighbours, self._odds, self._smooth_odds
        own = np.vstack(
            [
                *(each.take(here) for each in maps),
                self._tones.take(along),
                self._smooth_odds.take(along[::3]),
                self._neighbours.take(along[-3]),
                prior.likely.take(along[[2, -3]]),
                core,
                np.abs(self._tones.take(here) - core),
                steepness * prior.error,
                to_model @ normals,
                places * P('places', 1),
            ],
            dtype=np.float32,
        )
        constants = np.concatenate([self._levels, [np.log(prior.error / self._unit)], identity])
        constant = np.broadcast_to(constants.astype(np.float32), (len(voxels), len(constants)))
        return np.hstack([reader.read(voxels + prior.corner), own.T, constant])


def _own_appearance(tones: Array, prior: Prior) -> tuple[Array, Array]:
    """Learn the object's look from this very scan: each voxel's log-odds, and five quantiles."""
    bins = (tones * (_BINS - 1)).clip(0, _BINS - 1).astype(np.uint8)
    sparse = np.s_[::3]
    likely, band = prior.likely.ravel()[sparse], prior.band.ravel()[sparse]
    inside, outside = (
        np.convolve(np.bincount(bins.ravel()[sparse], weights, _BINS), [1, 2, 1], "same") + 1e-9
        for weights in (likely**3, band * (1 - likely) ** 3)
    )
    inside, outside = inside / inside.sum(), outside / outside.sum()
    odds = np.log((inside + 0.003) / (outside + 0.003)).astype(np.float32)
    edges = np.arange(1, _BINS + 1) / (_BINS - 1)
    levels = np.interp([0.1, 0.3, 0.5, 0.7, 0.9], np.cumsum(inside), edges)
    return odds.take(bins), levels.astype(np.float32)
