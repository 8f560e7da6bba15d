"""The default's boundary refinement, which moves boundaries onto the grey-level edge.

As in a butterfly filter, the two classes on either side compete for each boundary cell. Here a
wing is the class's own cells near the pivot, so it needs no steering and follows coil bias.
"""

from __future__ import annotations

from itertools import product

import numpy as np
from scipy import ndimage

from texshape.imaging.grid import Array
from texshape.imaging.resample import block_mean
from texshape.progress import Progress
from texshape.texture.context import TopLevel
from texshape.texture.octree import boundary, relative_spacing, rescale
from texshape.texture.workspace import Workspace

_PASSES = (4, 2, 1)
_MIXED_WEIGHT = 0.05
_WING = 1.0
_BLUR = 0.1
_MOST_GREY = 6.0
_GREY = 1.0
_TEXTURE = 1.5
_FADE = 0.0
_SMOOTH = 10.0
_FARTHEST = 1.9
_BATCH = 2**15


def snap(work: Workspace, top: TopLevel, top_level: int, progress: Progress) -> Array:
    """Carry the labels of the top level down to the voxels."""
    tree, labels = work.tree, top.labels
    wings = Wings(work, top, top_level)
    for depth, level in enumerate(range(top_level - 1, 0, -1)):
        labels = tree.inherit(labels, level)
        contest = Contest(work, wings, level, _TEXTURE * _FADE**depth)
        for _ in range(_PASSES[min(depth, len(_PASSES) - 1)]):
            labels = contest.run(labels, lambda: progress(depth / top_level, "Refining boundaries"))
    return labels


class Wings:
    """Each class's texture cost, and the mean and variance of its grey level near each top cell."""

    def __init__(self, work: Workspace, top: TopLevel, level: int) -> None:
        self._work, self.level = work, level
        self._sigma = (0, *(_WING / relative_spacing(work.tree.cells(level))))
        members = top.labels == np.arange(len(top.costs)).reshape(-1, 1, 1, 1)
        self._weights = members * np.where(boundary(top.labels), _MIXED_WEIGHT, 1).astype(
            np.float32
        )
        self._total = self._blurred(self._weights) + 1e-9
        self.means = [self._near(work.grey(c, level)) for c in range(len(work.scan.channels))]
        self.below = max(level - 1, 1)
        shapes = (
            work.tree.factors(level),
            work.tree.factors(self.below),
            work.tree.cells(self.below).shape,
        )
        self.costs = np.array([rescale(cost, *shapes) for cost in top.costs])

    def variances(self, channel: int, level: int) -> Array:
        """Return the variance near each top cell of each class's cells of `level`."""
        work = self._work
        ratios = np.floor_divide(work.tree.factors(self.level), work.tree.factors(level))
        squares = work.cached(
            f"squares {channel} {level}",
            (work.tree.factors(level), tuple(ratios)),
            lambda: block_mean(np.square(work.grey(channel, level)), ratios),
        )
        return np.maximum(self._near(squares) - self.means[channel] ** 2, 1e-6)

    def _near(self, values: Array) -> Array:
        return self._blurred(self._weights * values) / self._total

    def _blurred(self, values: Array) -> Array:
        return ndimage.gaussian_filter(values, self._sigma, truncate=2)


class Contest:
    """Lets each boundary cell of one level choose between its class and a neighbour's."""

    def __init__(self, work: Workspace, wings: Wings, level: int, texture_weight: float) -> None:
        tree, channels = work.tree, range(len(work.scan.channels))
        self._wings, self._texture_weight = wings, texture_weight
        self._greys = [work.grey(channel, level) for channel in channels]
        self._variances = [wings.variances(channel, level) for channel in channels]
        cells = tree.cells(level)
        self._shape = cells.shape
        self._to_top, self._to_below = (
            _ancestors(
                cells.shape,
                np.floor_divide(tree.factors(up), tree.factors(level)),
                tree.cells(up).shape,
            )
            for up in (wings.level, wings.below)
        )
        offsets = np.array(
            list(product(*((-1, 0, 1) if size > 1 else (0,) for size in cells.shape)))
        )
        lengths = np.linalg.norm(offsets * relative_spacing(cells), axis=1)
        order = np.argsort(lengths, kind="stable")[1 : np.count_nonzero(lengths < _FARTHEST)]
        self._offsets = offsets[order]
        self._axes = np.flatnonzero(self._offsets.any(axis=0))

    def run(self, labels: Array, tick) -> Array:
        """Return the labels after every boundary cell has chosen once."""
        pads = [(1, 1) if axis in self._axes else (0, 0) for axis in range(3)]
        padded = np.pad(labels, pads, mode="edge")
        strides = np.array(padded.strides)
        places = np.flatnonzero(boundary(labels, self._axes))
        for start in range(0, len(places), _BATCH):
            tick()
            batch = places[start : start + _BATCH]
            index = np.unravel_index(batch, self._shape)
            centres = sum(
                (i + pad[0]) * stride for i, pad, stride in zip(index, pads, strides, strict=True)
            )
            around = padded.ravel().take(centres + (self._offsets @ strides)[:, None])
            labels.ravel()[batch] = self._choose(batch, index, labels.ravel()[batch], around)
        return labels

    def _choose(self, batch: Array, index: tuple[Array, ...], own: Array, around: Array) -> Array:
        rival = own
        for neighbour in around[::-1]:
            rival = np.where(neighbour != own, neighbour, rival)
        pair = np.array([own, rival], dtype=np.intp)
        votes = (around == pair.astype(np.uint8)[:, None]).sum(axis=1, dtype=np.uint8)
        below, top = (
            sum(t[i] for t, i in zip(tables, index, strict=True))
            for tables in (self._to_below, self._to_top)
        )
        costs = self._texture_weight * self._wings.costs.take(
            pair * self._wings.costs[0].size + below
        )
        costs -= votes * np.float32(_SMOOTH / len(around))
        top = top + pair * self._variances[0][0].size
        for grey, means, variances in zip(
            self._greys, self._wings.means, self._variances, strict=True
        ):
            mean = means.take(top)
            variance = variances.take(top) + (_BLUR * (mean[0] - mean[1])) ** 2
            misfit = ((grey.take(batch) - mean) ** 2 / variance + np.log(variance)) / 2
            costs[0] += _GREY * np.clip(misfit[0] - misfit[1], -_MOST_GREY, _MOST_GREY)
        return np.where(costs[1] < costs[0], rival, own)


def _ancestors(shape: tuple[int, ...], ratios: Array, upper: tuple[int, ...]) -> list[Array]:
    """Return, for each axis, what a cell's index adds to the flat index of the cell above it."""
    strides = (upper[1] * upper[2], upper[2], 1)
    return [
        np.arange(n) // ratio * stride
        for n, ratio, stride in zip(shape, ratios, strides, strict=True)
    ]
