"""The part of a scan that holds an image: without padding, dropped slices or missing values."""

from dataclasses import replace

import numpy as np

from texshape.errors import InputError
from texshape.imaging.grid import Array, Window
from texshape.imaging.volume import Volume


def bounding_window(mask: Array, margin: int = 0) -> Window:
    """Return the slices that hold a non-empty mask and `margin` voxels round it."""
    plane = np.asarray(mask.any(axis=0))
    profiles = mask.any(axis=(1, 2)), plane.any(axis=1), plane.any(axis=0)
    return tuple(
        slice(max(used[0] - margin, 0), min(used[-1] + 1 + margin, size))
        for used, size in zip(map(np.flatnonzero, profiles), mask.shape, strict=True)
    )


def content(volume: Volume) -> Volume:
    """Crop constant slices off every side, and fill the gaps inside from their neighbours."""
    if volume.voxels.dtype.kind == "f":
        volume = _finite(volume)
    while True:
        varying = _varying_slices(volume.voxels)
        if not all(len(used) for used in varying):
            raise InputError(
                f"{volume.name} is blank: its slices show nothing. Check that it is the right scan."
            )
        cropped = volume.crop(tuple(slice(used[0], used[-1] + 1) for used in varying))
        if cropped.grid.shape == volume.grid.shape:
            return replace(volume, voxels=_bridge_dropped_slices(volume.voxels, varying))
        volume = cropped


def _varying_slices(voxels: Array) -> list[Array]:
    """List, for each axis, the slices that hold more than one value."""
    low, high = voxels.min(axis=0), voxels.max(axis=0)
    return [
        np.flatnonzero(voxels.min(axis=(1, 2)) < voxels.max(axis=(1, 2))),
        np.flatnonzero(low.min(axis=1) < high.max(axis=1)),
        np.flatnonzero(low.min(axis=0) < high.max(axis=0)),
    ]


def _bridge_dropped_slices(voxels: Array, varying: list[Array]) -> Array:
    """Replace each lone constant slice by the mean of its neighbours."""
    for axis, used in enumerate(varying):
        dropped = used[:-1][np.diff(used) == 2] + 1
        if len(dropped):
            voxels = voxels.copy()
            along = np.moveaxis(voxels, axis, 0)
            along[dropped] = along[dropped - 1] / 2 + along[dropped + 1] / 2
    return voxels


def _finite(volume: Volume) -> Volume:
    """Give NaN and infinite voxels a finite neighbour's value, or else the lowest value."""
    finite = np.isfinite(volume.voxels)
    if finite.all() or not finite.any():
        return volume
    window = bounding_window(finite)
    voxels, missing = volume.voxels[window], ~finite[window]
    filled = np.where(missing, voxels.min(where=~missing, initial=np.inf), voxels)
    for axis in range(3):
        target, source, gaps = (np.moveaxis(each, axis, 0) for each in (filled, voxels, missing))
        for here, there in ((np.s_[1:], np.s_[:-1]), (np.s_[:-1], np.s_[1:])):
            np.copyto(target[here], source[there], where=gaps[here] & ~gaps[there])
    return replace(volume.crop(window), voxels=filled)
