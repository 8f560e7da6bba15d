"""Fitting a saved classifier to another scan, and judging whether it suits that scan."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from texshape.errors import InputError
from texshape.imaging.grid import Array, Grid
from texshape.review import Review
from texshape.texture.appearance import Appearances, thinned
from texshape.texture.classifier import Classifier
from texshape.texture.measurements import Measurement

_NYQUIST = 0.5
_ADAPTING_ROUNDS = 8
# A scan is unlike the training scan when its cells lie this many times as far from the classes,
_MOST_MISFIT = 2.5
# when a class shrinks or grows by this factor,
_MOST_SHARE_CHANGE = 5.0


def measurable(
    classifier: Classifier, grid: Grid, name: str
) -> tuple[list[int], tuple[Measurement, ...]]:
    """Return the columns that a scan on `grid` can give, and their bands in its own voxels."""
    ratios = np.where(np.array(grid.shape) > 1, grid.spacing / classifier.sampling.spacing, np.inf)
    kept = {}
    for column, item in enumerate(classifier.measurements):
        if item.band is None:
            kept[column] = item
        elif (np.abs(item.band.centre) < _NYQUIST / ratios)[np.array(item.band.centre) != 0].all():
            kept[column] = replace(item, band=item.band.stretched(np.nan_to_num(ratios, posinf=0)))
    if not kept:
        raise InputError(
            f"The voxels of {name} are too coarse for every band of the classifier. "
            "Train one on a scan like it."
        )
    return list(kept), tuple(kept.values())


def misfit(looks: Appearances, samples: Array) -> float:
    """Return the median squared distance from the nearest appearance, for each measurement."""
    return float(np.median(looks.distances(thinned(samples)).min(axis=0)) / samples.shape[1])


def adapted(looks: Appearances, samples: Array) -> Appearances:
    """Shift all classes alike to fit the samples: sharpness and noise move log energies so."""
    samples = thinned(samples)
    precisions = np.linalg.inv(looks.covariances)
    for _ in range(_ADAPTING_ROUNDS):
        best = looks.distances(samples).argmin(axis=0)
        pulls = np.einsum("nij,nj->i", precisions[best], samples - looks.means[best])
        shift = np.linalg.solve(precisions[best].sum(axis=0), pulls)
        looks = replace(looks, means=looks.means + shift)
    return looks


def suitability(classifier: Classifier, distance: float, shares: Array, name: str) -> Review:
    """Say how the scan differs from the one that the classifier was trained on."""
    reasons = []
    if distance > _MOST_MISFIT * max(classifier.misfit, 0.5):
        reasons.append(
            f"The textures of {name} are unlike those that the classifier was trained on. "
            "Check that it is the same sequence and body part, or train with boxes on it."
        )
    for segment, share, usual in zip(classifier.segments, shares, classifier.shares, strict=True):
        if max(share, usual) > 0.01 and max(share, usual) > _MOST_SHARE_CHANGE * min(share, usual):
            reasons.append(
                f"'{segment.name}' takes {share:.0%} of {name}, but took {usual:.0%} of the "
                "scan that the classifier was trained on."
            )
    return Review(tuple(reasons))
