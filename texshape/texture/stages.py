"""The two stages after selection, for either method: the top level, and the way down from it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from texshape.imaging.grid import Array
from texshape.progress import Progress, span
from texshape.settings import Method
from texshape.texture.appearance import Appearances
from texshape.texture.context import Context, TopLevel
from texshape.texture.descent import NearestPrototype, descend
from texshape.texture.learning import Seeds
from texshape.texture.measurements import Measurement
from texshape.texture.settings import Refinement
from texshape.texture.snap import snap
from texshape.texture.workspace import Workspace


@dataclass(frozen=True, eq=False)
class Stages:
    """The selected measurements `items`, with their `features` on the cells of `level`.

    Level `top` is classified. It is lower than `level` only if it is too large to hold.
    """

    work: Workspace
    items: tuple[Measurement, ...]
    features: Array
    level: int
    top: int

    def run(
        self, looks: Appearances, seeds: Seeds, progress: Progress
    ) -> tuple[Array, Appearances]:
        """Return each voxel's class, and the classes' appearances in the whole scan."""
        found = None
        if self.work.settings.method is Method.DEFAULT and self.top == self.level:
            context = Context(self.work, self.level, self.features)
            found = context.classify(looks, seeds, span(progress, 0, 0.5))
            looks = context.describe(found.labels, looks)
        return self._descend(found, looks, span(progress, 0.5, 1)), looks

    def _descend(self, found: TopLevel | None, looks: Appearances, progress: Progress) -> Array:
        work, refinement = self.work, self.work.settings.refinement
        if found is not None and refinement is None:
            return snap(work, found, self.top, progress)
        paper = NearestPrototype(work, self.items, looks, span(progress, 0, 0.2))
        labels = found.labels if found else paper.classify(self.top, span(progress, 0.2, 0.3))
        refiners = {Refinement.BUTTERFLY: paper.butterflies, Refinement.MRF: paper.random_field}
        refine = refiners.get(refinement or Refinement.BUTTERFLY)
        return descend(work.tree, labels, self.top, refine, span(progress, 0.3, 1))

    def samples(self) -> Array:
        """Return the features of the cells that are not padding."""
        return self.features[self.work.filled(self.level).ravel()]

    def shares(self, classes: Array, count: int) -> Array:
        """Return the part of the scan, less its padding, that each class takes."""
        sparse = np.s_[:, ::3, ::3]
        padding = self.work.padding
        sample = classes[sparse] if padding is None else classes[sparse][~padding[sparse]]
        return np.bincount(sample.ravel(), minlength=count) / max(sample.size, 1)
