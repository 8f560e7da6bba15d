"""Smooth shading in a CT, as cone beams give, found from its sharp soft-tissue peak."""

from dataclasses import replace
from itertools import combinations_with_replacement

import numpy as np

from texshape.imaging.grid import Array
from texshape.imaging.separable import regrid
from texshape.imaging.standardise import GreyLandmarks
from texshape.imaging.volume import Volume

_SAMPLE_VOXELS = 60_000
# Half the width of the peak, as a share of its height above air: about 20 HU.
_PEAK = 0.02
# No smooth field sharpens the peak of an even scan by this much, as its tissues interleave.
_CLEAR_GAIN = 1.4
_FIELD_SAMPLES = 16


def without_shading(volume: Volume, greys: GreyLandmarks) -> Volume | None:
    """Divide out the quadratic field that makes most voxels alike; None if there is no need."""
    grid = volume.grid
    stride = max(1, round(np.cbrt(grid.size / _SAMPLE_VOXELS)))
    signal = (volume.voxels[::stride, ::stride, ::stride] - greys.floor) / (
        greys.median - greys.floor
    )
    soft = (signal > 0.55) & (signal < 1.5)
    if np.count_nonzero(soft) < 500:
        return None
    logs, terms = np.log(signal[soft]), _terms(stride * np.argwhere(soft) / grid.shape)
    field = np.zeros(terms.shape[1])
    for width in np.geomspace(0.2, _PEAK, 14):
        weighted = terms.T * np.exp(-(((logs - terms @ field) / width) ** 2).clip(0, 60) / 2)
        field = np.linalg.lstsq(weighted @ terms, weighted @ logs)[0]
    if _peak_count(logs - terms @ field) < _CLEAR_GAIN * _peak_count(logs):
        return None
    small = grid.scaled(np.array(grid.shape) / _FIELD_SAMPLES)
    places = (np.indices(small.shape).reshape(3, -1).T + 0.5) / _FIELD_SAMPLES
    gain = regrid(
        np.exp(-(_terms(places) @ field).clip(-0.7, 0.7)).reshape(small.shape), small, grid
    )
    gain *= np.maximum(volume.voxels - np.float32(greys.floor), 0)
    return replace(volume, voxels=gain)


def _terms(places: Array) -> Array:
    linear = np.column_stack([np.ones(len(places)), places - 0.5])
    return np.column_stack([a * b for a, b in combinations_with_replacement(linear.T, 2)])


def _peak_count(logs: Array) -> int:
    """Count the values in the fullest interval of the peak's width."""
    ordered = np.sort(logs)
    return int((np.searchsorted(ordered, ordered + 2 * _PEAK) - np.arange(len(ordered))).max())
