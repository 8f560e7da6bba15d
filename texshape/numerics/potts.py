"""Potts labelling by alpha-expansion (Boykov, Veksler and Zabih, 2001)."""

from typing import NamedTuple

import numpy as np

from texshape.imaging.grid import Array
from texshape.numerics.mincut import minimum_cut


class Edges(NamedTuple):
    """Pairs of node numbers, and the array axis along which each pair lies."""

    first: Array
    second: Array
    axis: Array


def grid_edges(mask: Array) -> Edges:
    """List the face neighbours within `mask`. Nodes are numbered as in `array[mask]`."""
    numbers = np.full(mask.shape, -1, dtype=np.int32)
    numbers[mask] = np.arange(np.count_nonzero(mask), dtype=np.int32)
    firsts, seconds = [], []
    for axis in range(mask.ndim):
        lower = (slice(None),) * axis + (slice(None, -1),)
        upper = (slice(None),) * axis + (slice(1, None),)
        both = mask[lower] & mask[upper]
        firsts.append(numbers[lower][both])
        seconds.append(numbers[upper][both])
    axes = np.repeat(np.arange(mask.ndim, dtype=np.int8), [len(part) for part in firsts])
    return Edges(np.concatenate(firsts), np.concatenate(seconds), axes)


def expand_labels(
    costs: Array, edges: Edges, weights: Array, start: Array | None = None, sweeps: int = 2
) -> Array:
    """Minimise `costs[label, node]` plus the `weights` of edges whose ends differ.

    An infinite cost forbids a label; each node needs one that is finite.
    """
    count = costs.shape[1]
    labels = costs.argmin(axis=0) if start is None else start.copy()
    at_stake = np.bincount(edges.first, weights, count) + np.bincount(edges.second, weights, count)
    current = costs[labels, np.arange(count)]
    for _ in range(sweeps):
        changed = False
        for alpha, cost in enumerate(costs):
            # A node that alpha costs more than all its edges could repay stays out of the graph.
            free = (labels != alpha) & (cost - current < at_stake)
            moved = _expansion(alpha, labels, free, (current - cost)[free], edges, weights)
            labels[moved], current[moved] = alpha, cost[moved]
            changed |= len(moved) > 0
        if not changed:
            break
    return labels


def _expansion(
    alpha: int, labels: Array, free: Array, gain: Array, edges: Edges, weights: Array
) -> Array:
    """Return the free nodes that take `alpha` in the best move (Kolmogorov and Zabih, 2004)."""
    nodes = np.flatnonzero(free)
    touched = np.flatnonzero(free[edges.first] | free[edges.second])
    first, second, weight = edges.first[touched], edges.second[touched], weights[touched]
    first_label, second_label = labels[first], labels[second]
    neither_moves = weight * (first_label != second_label)
    first_moves = weight * (second_label != alpha)
    second_moves = weight * (first_label != alpha)
    first_free, second_free = free[first], free[second]
    both = first_free & second_free
    numbers = np.cumsum(free, dtype=np.int32) - 1
    first, second = numbers[first], numbers[second]
    first_gain = neither_moves - first_moves
    second_gain = np.where(both, first_moves, neither_moves - second_moves)
    gain = (
        gain
        + np.bincount(first[first_free], first_gain[first_free], len(nodes))
        + np.bincount(second[second_free], second_gain[second_free], len(nodes))
    )
    coupling = (first_moves + second_moves - neither_moves)[both]
    return nodes[minimum_cut(gain, first[both], second[both], coupling)]
