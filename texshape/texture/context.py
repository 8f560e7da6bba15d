"""The default's classification of the top level: texture, grey-level edges and the boxes."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from texshape.imaging.grid import Array
from texshape.numerics.potts import expand_labels, grid_edges
from texshape.progress import Progress
from texshape.texture.appearance import Appearances, fit_appearances
from texshape.texture.workspace import Workspace


def classify_in_context(
    work: Workspace,
    level: int,
    features: Array,
    seeds: Sequence[tuple[int, Array]],
    progress: Progress,
) -> tuple[Array, Appearances]:
    """Label the cells."""
    shape = work.tree.cells(level).shape
    looks = fit_appearances([(index, features[cells]) for index, cells in seeds])
    edges = grid_edges(np.ones(shape, dtype=bool))
    progress(0, "Classifying")
    labels = expand_labels(looks.costs(features), edges, np.full(len(edges.first), 3.0))
    return labels.reshape(shape).astype(np.uint8), looks
