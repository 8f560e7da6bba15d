"""The measurement space: which measurements there are, and their values on the tree's levels."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod

import numpy as np
from scipy import ndimage

from texshape.errors import InputError
from texshape.imaging.grid import Array
from texshape.progress import Progress
from texshape.settings import Method
from texshape.texture.octree import VOXEL, Factors, Tree, relative_spacing, rescale
from texshape.texture.scan import Scan
from texshape.texture.settings import MOST_ORDER, TextureSettings
from texshape.texture.subbands import Band, Spectrum, pyramid

# The paper's knees take two orders. A slice has few bands an order, so it takes one more.
_VOLUME_ORDER, _SLICE_ORDER = 2, 3
# Floors under the logarithms, in grey ranges: below any scan's noise, and a dark tissue.
_LEAST_ENERGY = 5e-4
_LEAST_GREY = 0.1
# An envelope is speckled, so cells of fewer voxels than this are also smoothed, by this many cells.
_ENOUGH_VOXELS, _SMOOTHING = 64, 0.9


@dataclass(frozen=True)
class Measurement:
    """One band of one channel. With no band, it is the channel's grey level."""

    name: str
    channel: int
    band: Band | None

    @property
    def is_energy(self) -> bool:
        """Whether it measures variation, and not a grey level."""
        return self.band is not None and not self.band.low_pass


def is_published(settings: TextureSettings) -> bool:
    """Tell whether the bands are the paper's own, as they are when the user names them."""
    return settings.method is Method.PAPER or bool(settings.bands)


def list_measurements(
    tree: Tree, channels: int, level: int, settings: TextureSettings
) -> tuple[Measurement, ...]:
    """List the measurement space that the settings ask for, when `level` is classified."""
    bands: list[Band | None] = [None]
    order = _SLICE_ORDER if tree.grid.shape[0] == 1 else _VOLUME_ORDER
    if settings.bands:
        bands = [*_named(tree, settings.bands)]
    elif settings.filtered and settings.method is Method.PAPER:
        bands = [*pyramid(tree, settings.order or order)]
    elif settings.filtered:
        # Coarser bands would spread an edge over many cells. The mean grey level is the low pass.
        order = settings.order or max(level - 2, order)
        bands += [band for band in pyramid(tree, order) if not band.low_pass]
    return tuple(
        Measurement(
            (f"S{band.number}" if band else "grey")
            + (f" (channel {channel + 1})" if channels > 1 else ""),
            channel,
            band,
        )
        for channel in range(channels)
        for band in bands
    )


def _named(tree: Tree, numbers: Sequence[int]) -> list[Band]:
    known = {band.number: band for band in pyramid(Tree(tree.grid, cubic=False), MOST_ORDER)}
    if unknown := [number for number in numbers if number not in known]:
        rule = (
            "A slice has 7 bands an order, the last being the low pass."
            if tree.grid.shape[0] == 1
            else "A volume has 1 to 32 in the first order, where 23, 26 and 27 are part of the "
            "low pass 22, and each further order adds 32."
        )
        raise InputError(f"There is no band {unknown[0]}. {rule}")
    return [known[number] for number in numbers]


class Filters:
    """Computes the `measurements` of a scan, transforming one channel at a time."""

    def __init__(self, scan: Scan, measurements: Sequence[Measurement], *, tapered: bool) -> None:
        self._scan, self._tapered = scan, tapered
        self._bands = [item.band for item in measurements if item.band]
        self._spectra: dict[int, Spectrum] = {}

    def samples(self, item: Measurement) -> tuple[Array, Factors]:
        """Return a measurement at its own sampling, and the voxels between its samples."""
        grey = self._scan.channels[item.channel]
        if item.band is None:
            return grey, VOXEL
        if item.channel not in self._spectra:
            self._spectra.clear()
            self._spectra[item.channel] = Spectrum(grey, self._bands, tapered=self._tapered)
        return self._spectra[item.channel].envelope(item.band), item.band.step


def measure(
    scan: Scan,
    measurements: Sequence[Measurement],
    factors: Factors,
    settings: TextureSettings,
    progress: Progress,
) -> Array:
    """Return the measurements (last axis) on cells of `factors` voxels."""
    filters = Filters(scan, measurements, tapered=not is_published(settings))
    cells = scan.grid.scaled(factors)
    shape, sigma = cells.shape, _SMOOTHING / relative_spacing(cells)
    values = np.empty((len(measurements), *shape), dtype=np.float32)
    for index, item in enumerate(measurements):
        progress(index / len(measurements), "Filtering")
        values[index] = compressed(rescale(*filters.samples(item), factors, shape), item, settings)
        if settings.method is Method.DEFAULT and item.is_energy and prod(factors) < _ENOUGH_VOXELS:
            values[index] = ndimage.gaussian_filter(values[index], sigma, truncate=3)
    return np.ascontiguousarray(np.moveaxis(values, 0, -1))


def compressed(values: Array, item: Measurement, settings: TextureSettings) -> Array:
    """Take the default's logarithm: energies become near normal, and coil bias an offset."""
    if settings.method is Method.PAPER or not settings.filtered:
        return values
    return np.log(np.maximum(values, 0) + (_LEAST_ENERGY if item.is_energy else _LEAST_GREY))
