"""Ways in which a scan differs from the training scans. Each returns the changed case."""

from dataclasses import replace

import numpy as np
from scipy.ndimage import binary_dilation

from texshape.imaging.resample import resample
from texshape.shape.align import pose_matrix, rotation_about

# The slope ranges of HSMOR's Table V.
NONSTANDARD_SLOPES = (
    (0.9, 1.5),
    (0.6, 0.9),
    (1.5, 2.0),
    (2.0, 2.4),
    (2.4, 2.7),
    (2.7, 3.0),
    (3.0, 3.3),
)


def _with(case, voxels, labels=None, grid=None):
    grid = grid or case.volume.grid
    labels = case.labels.voxels if labels is None else labels
    return replace(
        case,
        volume=replace(case.volume, voxels=voxels, grid=grid),
        labels=replace(case.labels, voxels=labels, grid=grid),
    )


def _signal(case):
    """The voxels counted up from air, and air's value: 0 for MR, -1000 for CT."""
    air = float(case.volume.voxels.min())
    return case.volume.voxels.astype(np.float32) - air, air


def nonstandard(case, level, random):
    """HSMOR's equation 5, with two slopes drawn from the level's range."""
    signal, air = _signal(case)
    median = np.median(signal[signal > signal.mean()])
    below, above = random.uniform(*NONSTANDARD_SLOPES[level - 1], 2)
    bent = np.minimum(signal, median) / below + np.maximum(signal - median, 0) / above
    return _with(case, np.rint(bent + air).astype(np.float32))


def coil_bias(case, random, strength=0.3):
    """A gain that runs from 1 - strength to 1 + strength across the scan, in a random direction."""
    signal, air = _signal(case)
    lines = np.ix_(*(np.linspace(-1, 1, size) for size in signal.shape))
    ramp = sum(weight * line for weight, line in zip(random.normal(size=3), lines, strict=True))
    return _with(case, (signal * (1 + strength * ramp / ramp.max()) + air).astype(np.float32))


def turned(case, axis, degrees=15):
    """The same voxels, turned in world space as in an oblique scan."""
    grid, rotation = case.volume.grid, rotation_about(np.radians(degrees) * np.eye(3)[axis])
    grid = grid.moved(pose_matrix(rotation, 1, grid.centre - rotation @ grid.centre))
    return _with(case, case.volume.voxels, grid=grid)


def rotated(case, axis):
    """The turned case on its first grid: the scan resampled linearly, labels by nearest voxel."""
    source, grid = turned(case, axis).volume.grid, case.volume.grid
    voxels = resample(case.volume.voxels, source, grid, outside=_signal(case)[1])
    return _with(case, voxels, resample(case.labels.voxels, source, grid, nearest=True))


def padded(case, axis, millimetres=100):
    grid = case.volume.grid
    widths = [(0, round(millimetres / grid.spacing[axis]) * (a == axis)) for a in range(3)]
    voxels = np.pad(case.volume.voxels, widths, constant_values=_signal(case)[1])
    return _with(
        case, voxels, np.pad(case.labels.voxels, widths), replace(grid, shape=voxels.shape)
    )


def cut(case, at_start):
    """A quarter of the slices cut off. Only objects that keep half their volume stay listed."""
    count = case.volume.grid.shape[0] // 4
    window = (slice(count, None) if at_start else slice(-count), slice(None), slice(None))
    labels = case.labels.crop(window)
    kept = [
        s
        for s in labels.segments
        if 2 * labels.mask(s.name).sum() >= case.labels.mask(s.name).sum()
    ]
    return replace(
        case, volume=case.volume.crop(window), labels=replace(labels, segments=tuple(kept))
    )


def without(case, name, random):
    """An organ replaced by the tissue round it, as after surgery."""
    gone = binary_dilation(case.labels.mask(name), iterations=1)
    around = case.volume.voxels[
        binary_dilation(gone, iterations=2) & ~gone & (case.labels.voxels == 0)
    ]
    voxels = case.volume.voxels.copy()
    voxels[gone] = random.normal(np.median(around), around.std() / 4, gone.sum())
    return _with(case, voxels, case.labels.voxels * ~gone)
