"""From example cells to a classifier: the Bhattacharyya space, selection and prototypes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from texshape.errors import InputError
from texshape.imaging.grid import Array
from texshape.imaging.volume import Segment
from texshape.settings import Method
from texshape.texture.appearance import thinned
from texshape.texture.bhattacharyya import BhattacharyyaSpace, bhattacharyya_space
from texshape.texture.cluster import lbg, nearest
from texshape.texture.measurements import Measurement
from texshape.texture.selection import best_first, by_owner, hardest_first, inclusion_errors
from texshape.texture.settings import TextureSettings

Seeds = Sequence[tuple[int, Array]]
"""Groups of example cells, by flat index, each with its class."""

# Enough cells to place the prototypes of unsupervised classes.
_CLUSTERED = 20000


@dataclass(frozen=True, eq=False)
class Lesson:
    """Each class's samples of every measurement, and the measurements' deviations in the scan."""

    segments: tuple[Segment, ...]
    items: tuple[Measurement, ...]
    samples: list[Array]
    deviations: Array

    @classmethod
    def from_seeds(
        cls,
        segments: tuple[Segment, ...],
        items: tuple[Measurement, ...],
        values: Array,
        seeds: Seeds,
    ) -> Lesson:
        """Gather the rows of `values` that the seeds name."""
        samples = [values[thinned(cells)] for cells in by_owner(seeds)]
        return cls(segments, items, samples, thinned(values, _CLUSTERED).std(axis=0))

    @cached_property
    def space(self) -> BhattacharyyaSpace:
        """The Bhattacharyya space of the samples."""
        names = [item.name for item in self.items]
        return bhattacharyya_space(self.samples, names, [item.name for item in self.segments])

    @property
    def ranking(self) -> list[int]:
        """The measurements' columns, the most discriminant first."""
        return [self.space.measurements.index(name) for name in self.space.ranking()]

    def select(self, settings: TextureSettings) -> list[int]:
        """Return the columns to classify with. Named bands and plain channels are all kept."""
        if settings.bands or not settings.filtered:
            return list(range(len(self.items)))
        if settings.method is Method.PAPER:
            return best_first(self.samples, self.deviations, self.ranking)
        return hardest_first(self.samples)

    def inclusion_errors(self) -> Array:
        """Return the error in % with the first 1, 2, ... measurements of the ranking."""
        return inclusion_errors(self.samples, self.deviations, self.ranking)


def cluster_cells(values: Array, cells: Array, count: int, scan_name: str) -> Seeds:
    """Split `cells` into `count` classes by LBG, numbered by their first measurement's mean."""
    scaled = values[cells]
    scaled -= thinned(scaled, _CLUSTERED).mean(axis=0)
    scaled /= np.maximum(thinned(scaled, _CLUSTERED).std(axis=0), 1e-9)
    prototypes = lbg(thinned(scaled, _CLUSTERED), count)
    labels = nearest(scaled, prototypes[np.argsort(prototypes[:, 0], kind="stable")])
    if len(np.unique(labels)) < count:
        raise InputError(
            f"{scan_name} is blank, or too small or plain to hold {count} classes. Check the scan, "
            "or ask for fewer."
        )
    return [(index, cells[labels == index]) for index in range(count)]
