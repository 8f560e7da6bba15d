"""Grey-level edges between the cells of a level, and how far each class reaches across them."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from texshape.imaging.grid import Array
from texshape.imaging.resample import block_mean
from texshape.texture.learning import Seeds
from texshape.texture.measurements import log_grey
from texshape.texture.workspace import Workspace

# In cells of the level below; takes the noise off a step and keeps a line one cell wide.
_SMOOTHING = 0.5
# Steps below this are rounding, not texture.
_LEAST_STEP = 1e-3
# Each round follows a path round three more corners.
_ROUNDS = 3


def grey_steps(work: Workspace, level: int) -> list[Array]:
    """Return, for each axis, the change in log grey level between neighbouring cells.

    It is summed along the way on the level below, so a thin line between two like cells counts.
    """
    below = max(level - 1, 1)
    ratios = np.floor_divide(work.tree.factors(level), work.tree.factors(below))
    shape = work.tree.cells(level).shape
    channels = []
    for channel in range(len(work.scan.channels)):
        grey = ndimage.gaussian_filter(
            log_grey(work.grey(channel, below)), _SMOOTHING * (ratios > 1)
        )
        grey = np.pad(grey, [(0, extra) for extra in shape * ratios - grey.shape], mode="edge")
        channels.append([_steps_along(grey, axis, ratios) for axis in range(3)])
    return [np.mean(steps, axis=0) for steps in zip(*channels, strict=True)]


def _steps_along(grey: Array, axis: int, ratios: Array) -> Array:
    steps = np.moveaxis(np.abs(np.diff(grey, axis=axis)), axis, 0)
    if ratios[axis] == 2:
        steps = steps[1::2] + (steps[:-1:2] + steps[2::2]) / 2
    return block_mean(np.moveaxis(steps, 0, axis), np.where(np.arange(3) == axis, 1, ratios))


def roughness(steps: Sequence[Array], seeds: Seeds, classes: int, shape: tuple[int, ...]) -> Array:
    """Return the usual step within each class's examples (rows) along each axis (columns)."""
    owners = np.array([index for index, _ in seeds])
    usual = np.full((len(seeds), 3), np.nan)
    for row, (_, cells) in zip(usual, seeds, strict=True):
        inside = np.zeros(shape, dtype=bool)
        inside.ravel()[cells] = True
        for axis, step in enumerate(steps):
            along = np.moveaxis(inside, axis, 0)
            within = np.moveaxis(step, axis, 0)[along[1:] & along[:-1]]
            row[axis] = within.mean() if within.size else np.nan
        # An example one cell thick says nothing across itself, so its other axes stand in.
        row[np.isnan(row)] = np.nanmax([*row, _LEAST_STEP])
    by_class = np.tile(np.median(usual, axis=0) if seeds else np.ones(3), (classes, 1))
    for index in np.unique(owners):
        by_class[index] = np.median(usual[owners == index], axis=0)
    return np.maximum(by_class, _LEAST_STEP)


def travel(starts: Array, tolls: Sequence[Array]) -> Array:
    """Return the cheapest way to each cell, for each class (first axis), by fast sweeping.

    `starts` holds the cost of setting out from a cell, and `tolls[axis]` that of each step.
    """
    along = [
        np.ascontiguousarray(np.moveaxis(toll, axis + 1, 0)) for axis, toll in enumerate(tolls)
    ]
    for _ in range(_ROUNDS):
        for axis, toll in enumerate(along):
            planes = np.moveaxis(starts, axis + 1, 0).copy()
            for index in range(len(toll)):
                np.minimum(planes[index + 1], planes[index] + toll[index], out=planes[index + 1])
            for index in reversed(range(len(toll))):
                np.minimum(planes[index], planes[index + 1] + toll[index], out=planes[index])
            starts = np.moveaxis(planes, 0, axis + 1)
    return starts
