"""The default's classification of the top level: texture, grey-level edges and reach together."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from texshape.imaging.grid import Array
from texshape.numerics.potts import Edges, expand_labels, grid_edges
from texshape.progress import Progress
from texshape.texture.appearance import Appearances, fit_appearances, fit_normals, thinned
from texshape.texture.edges import grey_steps, roughness, travel
from texshape.texture.learning import Seeds
from texshape.texture.octree import boundary, relative_spacing
from texshape.texture.workspace import Workspace

_TRUST = 0.35
_MOST_COST = 8.0
_POTTS = 3.0
_EDGE = 2.0
_LEAST_POTTS = 0.1
_TOLL_STEP = 0.08
_TOLL_EDGE = 3.0
_TOLL_MISFIT = 0.5
_REACH = 3.0
_MOST_REACH = 6.0
_JOIN = 1
_CORE_START = 2.0
_CORE_TYPICAL = 2.5
_CORE_SIDE = 11
_RECORE = 1
_LONE_CELLS = 27
_CORE_FIT = 0.5
_ROUNDS = 3
_TYPICAL = 4.0
_CORE_CELLS = 125
_CORE_SHARE = 0.8
_CORE_MARGIN = 2.0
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

    def classify(self, looks: Appearances, seeds: Seeds, progress: Progress) -> TopLevel:
        """Label the cells, learning the classes again from the regions found. Seeds stay fixed."""
        costs, typical = self._costs(looks)
        sources = [*self._cores(costs, typical, _CORE_CELLS if seeds else _LONE_CELLS), *seeds]
        rough = roughness(self._steps, seeds or sources, len(costs), self._shape)
        usual = np.median(rough, axis=0)
        weights = self._weights(usual)
        edge_tolls = self._edge_tolls(np.maximum(rough, usual / 2))
        labels = None
        for done in range(_ROUNDS):
            progress(done / _ROUNDS, "Classifying")
            remoteness = self._remoteness(sources, seeds, edge_tolls, costs)
            total = costs + np.minimum(_REACH * remoteness, _MOST_REACH)
            for index, cells in seeds:
                total[index, cells] -= _CERTAIN
            labels = expand_labels(total, self._edges, weights, labels, sweeps=1)
            if done + 1 < _ROUNDS:
                own = (labels, np.arange(len(labels)))
                sure = (
                    (remoteness[own] == 0)
                    & (typical[own] < _TYPICAL)
                    & ~boundary(labels.reshape(self._shape)).ravel()
                )
                new = fit_normals(self._members(labels, sure))
                looks = looks.joined(new) if _JOIN or len(new.owners) < len(costs) else new
                costs, typical = self._costs(looks)
                if _RECORE:
                    sources = [*self._cores(costs, typical, _CORE_CELLS), *sources]
        return TopLevel(
            labels.astype(np.uint8).reshape(self._shape), costs.reshape(-1, *self._shape)
        )

    def describe(self, labels: Array, looks: Appearances) -> Appearances:
        """Describe each class by all of its region; a class with none keeps its `looks`."""
        learned = fit_appearances(self._members(labels.ravel(), True))
        return learned.joined(looks.only(~np.isin(looks.owners, learned.owners)))

    def _members(self, labels: Array, among: Array | bool) -> list[tuple[int, Array]]:
        among = among & self._filled
        groups = [
            (k, thinned(np.flatnonzero(among & (labels == k)))) for k in range(labels.max() + 1)
        ]
        return [(index, self._features[cells]) for index, cells in groups if len(cells)]

    def _costs(self, looks: Appearances) -> tuple[Array, Array]:
        """Return each class's cost over the best class's, and where the cell is typical of it."""
        distances = looks.distances(self._features)
        costs = looks.costs(distances)
        costs = np.minimum(_TRUST * (costs - costs.min(axis=0)), _MOST_COST) * self._filled
        return costs, looks.by_class(distances) / self._features.shape[1]

    def _cores(self, costs: Array, typical: Array, size: float) -> Seeds:
        """Find the wide stretches that are plainly one class; they need no box of their own."""
        used = np.array(self._shape) > 1
        side = (size * self._lengths[used].prod()) ** (1 / max(used.sum(), 1))
        if _CORE_SIDE and size == _CORE_CELLS:
            side = _CORE_SIDE
        window = (1, *(2 * np.round((side / self._lengths - 1) / 2) + 1).clip(1).astype(int))
        mean_costs, shares = (
            ndimage.uniform_filter(part.reshape(-1, *self._shape), window, output=np.float32)
            for part in (costs, (typical < _CORE_TYPICAL) & (costs < _CORE_FIT))
        )
        rivalled = mean_costs < mean_costs.min(axis=0) + _CORE_MARGIN * _TRUST
        plain = rivalled & (rivalled.sum(axis=0) == 1) & (shares > _CORE_SHARE)
        return [(index, np.flatnonzero(cells)) for index, cells in enumerate(plain) if cells.any()]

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

    def _remoteness(self, sources: Seeds, seeds, edge_tolls: list[Array], costs: Array) -> Array:
        """Return the log of each class's geodesic distance over the nearest class's."""
        starts = np.full_like(costs, _FAR)
        for index, cells in sources:
            starts[index, cells] = _CORE_START if seeds else 0
        for index, cells in seeds:
            starts[index, cells] = 0
        misfit = costs.reshape(-1, *self._shape) * (_TOLL_MISFIT / 2)
        tolls = []
        for axis, toll in enumerate(edge_tolls):
            along = np.moveaxis(misfit, axis + 1, 0)
            tolls.append(
                toll + self._lengths[axis] * np.moveaxis(along[1:] + along[:-1], 0, axis + 1)
            )
        distances = np.log1p(travel(starts.reshape(misfit.shape), tolls).reshape(costs.shape))
        return distances - distances.min(axis=0)
