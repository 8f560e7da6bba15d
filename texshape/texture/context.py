"""The default's classification of the top level: texture, grey-level edges and reach together."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from texshape.imaging.grid import Array
from texshape.numerics.potts import Edges, expand_labels, grid_edges
from texshape.progress import Progress
from texshape.texture.appearance import Appearances, fit_appearances, thinned
from texshape.texture.edges import grey_steps, roughness, travel
from texshape.texture.learning import Seeds
from texshape.texture.octree import boundary, relative_spacing
from texshape.texture.workspace import Workspace

_TRUST = 0.25
_MOST_COST = 8.0
_POTTS = 4.0
_EDGE = 2.0
_LEAST_POTTS = 0.1
_TOLL_STEP = 0.03
_TOLL_EDGE = 5.0
_TOLL_MISFIT = 0.5
_REACH = 3.0
_MOST_REACH = 8.0
_ROUGH_BONUS = 0.3
_ROUNDS = 2
_SURE_REACH = 1.0
_TYPICAL = 2.5
_CORE_CELLS = 125
_CORE_SHARE = 0.9
_CORE_MARGIN = 0.5
_CERTAIN = 100.0
_FAR = 1e9


@dataclass(frozen=True, eq=False)
class TopLevel:
    """Each cell's class, and each class's (first axis) cost there by texture alone."""

    labels: Array
    costs: Array


class Context:
    """The cells of one level with their selected measurements, and the edges between them."""

    def __init__(self, work: Workspace, level: int, features: Array) -> None:
        cells = work.tree.cells(level)
        self._shape, self._lengths = cells.shape, relative_spacing(cells).astype(np.float32)
        self._features = features
        self._filled = work.filled(level).ravel()
        key = work.tree.factors(level)
        self._steps = work.cached("steps", key, lambda: grey_steps(work, level))
        self._edges: Edges = work.cached(
            "edges", key, lambda: grid_edges(np.ones(cells.shape, bool))
        )

    def classify(
        self, looks: Appearances, seeds: Seeds, progress: Progress, *, fixed: bool = True
    ) -> TopLevel:
        """Label the cells, learning the classes again from where they are sure."""
        rough = roughness(self._steps, seeds, self._shape)
        usual = np.median(rough, axis=0)
        weights = self._weights(usual)
        edge_tolls = self._edge_tolls(np.maximum(rough, usual / 2))
        bonus = _ROUGH_BONUS * np.log(np.maximum(rough / usual, 1)).mean(axis=1, dtype=np.float32)
        starts = np.full((len(rough), len(self._features)), _FAR, dtype=np.float32)
        costs, typical = self._costs(looks)
        for index, cells in [*self._cores(costs, typical), *seeds]:
            starts[:, cells] = _FAR
            starts[index, cells] = 0
        labels = None
        for done in range(_ROUNDS):
            progress(done / _ROUNDS, "Classifying")
            remoteness = self._remoteness(starts, edge_tolls, costs)
            total = costs + np.minimum(_REACH * remoteness, _MOST_REACH) - bonus[:, None]
            for index, cells in seeds if fixed else ():
                total[index, cells] -= _CERTAIN
            labels = expand_labels(total, self._edges, weights, labels, sweeps=1)
            if done + 1 < _ROUNDS:
                own = (labels, np.arange(len(labels)))
                remoteness[own] += _FAR * (remoteness[own] == 0)
                sure = (remoteness.min(axis=0) > _SURE_REACH) & typical[own]
                costs, _ = self._costs(self.learn(labels, seeds, sure))
        return TopLevel(
            labels.astype(np.uint8).reshape(self._shape), costs.reshape(-1, *self._shape)
        )

    def learn(self, labels: Array, seeds: Seeds, sure: Array | bool = True) -> Appearances:
        """Fit the classes to the seeds and to the sure cells inside their regions."""
        inner = ~boundary(labels.reshape(self._shape)).ravel() & self._filled & sure
        found = np.where(inner, labels.ravel().astype(int), -1)
        for index, cells in seeds:
            found[cells] = index
        groups = [(k, thinned(np.flatnonzero(found == k))) for k in sorted({k for k, _ in seeds})]
        return fit_appearances([(index, self._features[cells]) for index, cells in groups])

    def _costs(self, looks: Appearances) -> tuple[Array, Array]:
        """Return each class's cost over the best class's, and where the cell is typical of it."""
        distances = looks.distances(self._features)
        costs = looks.costs(distances)
        costs = np.minimum(_TRUST * (costs - costs.min(axis=0)), _MOST_COST) * self._filled
        return costs, looks.by_class(distances) < _TYPICAL * self._features.shape[1]

    def _cores(self, costs: Array, typical: Array) -> Seeds:
        """Find the wide stretches that are plainly one class; they need no box of their own."""
        used = np.array(self._shape) > 1
        side = (_CORE_CELLS * self._lengths[used].prod()) ** (1 / max(used.sum(), 1))
        window = (2 * np.round((side / self._lengths - 1) / 2) + 1).clip(1).astype(int)
        clear = (costs < _CORE_MARGIN).sum(axis=0) == 1
        plain = ((costs == 0) & typical & clear).reshape(-1, *self._shape)
        shares = ndimage.uniform_filter(plain, (1, *window), output=np.float32)
        return [(index, np.flatnonzero(share > _CORE_SHARE)) for index, share in enumerate(shares)]

    def _weights(self, usual: Array) -> Array:
        """Price a boundary between neighbours by its area; on an edge it is cheap."""
        parts = [
            (_LEAST_POTTS + (1 - _LEAST_POTTS) / (1 + (step / (_EDGE * scale)) ** 2)).ravel()
            / length
            for step, scale, length in zip(self._steps, usual, self._lengths, strict=True)
        ]
        return _POTTS * np.concatenate(parts)

    def _edge_tolls(self, rough: Array) -> list[Array]:
        """A class pays for the steps beyond its own roughness, so a smooth one stops at edges."""
        scales = rough.T.astype(np.float32)[..., None, None, None]
        return [
            _TOLL_STEP * length + _TOLL_EDGE * np.maximum(step / scale - 1, 0) ** 2
            for step, scale, length in zip(self._steps, scales, self._lengths, strict=True)
        ]

    def _remoteness(self, starts: Array, edge_tolls: list[Array], costs: Array) -> Array:
        """Return the log of each class's geodesic distance over the nearest class's."""
        misfit = costs.reshape(-1, *self._shape) * (_TOLL_MISFIT / 2)
        tolls = []
        for axis, toll in enumerate(edge_tolls):
            along = np.moveaxis(misfit, axis + 1, 0)
            tolls.append(
                toll + self._lengths[axis] * np.moveaxis(along[1:] + along[:-1], 0, axis + 1)
            )
        distances = np.log1p(travel(starts.reshape(misfit.shape), tolls).reshape(costs.shape))
        return distances - distances.min(axis=0)
