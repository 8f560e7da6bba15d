from itertools import product

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from texshape.numerics.potts import expand_labels, grid_edges


def energy(labels, costs, edges, weights):
    cut = labels[edges.first] != labels[edges.second]
    return costs[labels, np.arange(len(labels))].sum() + weights[cut].sum()


@given(st.integers(0, 10**6), st.integers(2, 4))
def test_no_expansion_move_improves_the_result(seed, classes):
    random = np.random.default_rng(seed)
    edges = grid_edges(np.ones((2, 2, 2), dtype=bool))
    costs, weights = random.random((classes, 8)) * 3, random.random(len(edges.first))
    costs[1:][random.random((classes - 1, 8)) < 0.1] = np.inf
    labels = expand_labels(costs, edges, weights, sweeps=20)
    best = min(
        energy(np.where(move, alpha, labels), costs, edges, weights)
        for alpha in range(classes)
        for move in product((False, True), repeat=8)
    )
    assert energy(labels, costs, edges, weights) <= best + 1e-9
