"""Moving a classifier's appearances to a scan with another gain, sharpness or noise."""

from dataclasses import replace

import numpy as np

from texshape.imaging.grid import Array
from texshape.texture.appearance import Appearances, thinned

# Where a scan's measurements lie is described by these percentiles.
PERCENTILES = np.linspace(2, 98, 25)
# Blur and noise vary across a scan, and move all log energies together by about this much.
_DRIFT = 0.1
# A common shift settles within this many rounds of assigning cells to appearances.
_SHIFTING_ROUNDS = 8
# An appearance's old mean counts as this many cells of the new scan.
_INERTIA = 20
# In log-likelihood a cell. Matched landmarks fit a little better even where they are wrong, as
# when a smaller field of view holds less air.
_CLEARLY_BETTER = 0.8


def landmarks(samples: Array) -> Array:
    """Return the `PERCENTILES` (rows) of each measurement."""
    return np.percentile(thinned(samples), PERCENTILES, axis=0)


def adapted(looks: Appearances, trained: Array, energies: Array, samples: Array) -> Appearances:
    """Fit `looks` to `samples`, given the training scan's landmarks and which are `energies`.

    Matching the landmarks is right for the same anatomy with other noise, and leaving the means
    is right for other shares of the same textures. The fit to the samples decides.
    """
    samples = thinned(samples)
    looks = replace(looks, covariances=looks.covariances + _DRIFT**2 * np.outer(energies, energies))
    moves = [
        np.interp(means, old, new - old)
        for means, old, new in zip(looks.means.T, trained.T, landmarks(samples).T, strict=True)
    ]
    matched = replace(looks, means=looks.means + np.transpose(moves))
    plain, matched = _shifted(looks, samples), _shifted(matched, samples)
    gain = _costs(plain, samples).min(axis=0).mean() - _costs(matched, samples).min(axis=0).mean()
    return matched if gain > _CLEARLY_BETTER else plain


def settled(looks: Appearances, samples: Array) -> Appearances:
    """Move each appearance to the mean of the samples that it fits best."""
    counts, sums = _tally(looks, thinned(samples))
    return replace(looks, means=(sums + _INERTIA * looks.means) / (counts[:, None] + _INERTIA))


def _shifted(looks: Appearances, samples: Array) -> Appearances:
    """Shift all appearances alike to their most likely place."""
    precisions = np.linalg.inv(looks.covariances)
    for _ in range(_SHIFTING_ROUNDS):
        counts, sums = _tally(looks, samples)
        pulls = np.einsum("aij,aj->i", precisions, sums - counts[:, None] * looks.means)
        shift = np.linalg.solve(np.tensordot(counts, precisions, 1), pulls)
        looks = replace(looks, means=looks.means + shift)
    return looks


def _costs(looks: Appearances, samples: Array) -> Array:
    return looks.each_cost(looks.distances(samples))


def _tally(looks: Appearances, samples: Array) -> tuple[Array, Array]:
    """Return the number and the sum of the samples that each appearance fits best."""
    members = np.eye(len(looks.means))[_costs(looks, samples).argmin(axis=0)]
    return members.sum(axis=0), members.T @ samples
