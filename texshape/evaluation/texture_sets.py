"""Generated volumes for Table I of M-VTS, at least as hard at single resolution as the paper's."""

from collections.abc import Sequence

import numpy as np
from scipy import fft

from texshape.imaging.grid import Array, Grid
from texshape.imaging.volume import Labels, Segment, Volume

# The bands in which the two oriented patterns lie, which the paper also chose by hand.
ORIENTED_BANDS = (1, 3)
# The noise levels set the difficulty: errors of over 4.6% and 13% at single resolution.
_ORIENTED_NOISE = 3.1
_PHANTOM_NOISE = 1.0
# Each phantom class's frequency and bandwidth in cycles a voxel. All have one mean grey level.
# The second and third, tissue and bone, lie closest, as those are the paper's hardest pair.
_PHANTOM_CLASSES = (
    ("background", (0.36, 0.36, 0.12), 0.05),
    ("tissue", (0.12, 0.36, 0.12), 0.06),
    ("bone", (0.12, 0.36, -0.12), 0.06),
    ("muscle", (0.12, 0.12, 0.36), 0.04),
)


def oriented_set(seed: int = 0, size: int = 64) -> tuple[Volume, Labels]:
    """Two noisy waves of different frequency and direction, which meet on an oblique plane."""
    random = np.random.default_rng(seed)
    position = np.moveaxis(np.indices((size,) * 3), 0, -1) - (size - 1) / 2
    classes = (position @ (0.35, 0.8, 0.5) > 0).astype(np.uint8)
    frequencies = np.array([(0.36, 0.39, 0.35), (0.39, -0.11, 0.37)])
    waves = np.cos(2 * np.pi * (position * frequencies[classes]).sum(axis=-1))
    voxels = waves + _ORIENTED_NOISE * random.standard_normal(classes.shape)
    return _as_set(voxels, classes, ("first", "second"))


def textured_phantom(geometry: Array, seed: int = 0) -> tuple[Volume, Labels]:
    """Fill `geometry` (0 background, 1 tissue, 2 bone, 3 muscle) with noisy random textures."""
    random = np.random.default_rng(seed)
    voxels = _PHANTOM_NOISE * random.standard_normal(geometry.shape)
    for index, (_, frequency, bandwidth) in enumerate(_PHANTOM_CLASSES):
        texture = random_texture(random, geometry.shape, frequency, bandwidth)
        voxels += (geometry == index) * texture
    return _as_set(voxels, geometry, [name for name, *_ in _PHANTOM_CLASSES])


def random_texture(
    random: np.random.Generator, shape: Sequence[int], frequency: Sequence[float], bandwidth: float
) -> Array:
    """Return noise of unit deviation whose spectrum is a Gaussian about `frequency`."""
    axes = np.meshgrid(*(fft.fftfreq(size) for size in shape), indexing="ij", sparse=True)
    squared = sum((axis - centre) ** 2 for axis, centre in zip(axes, frequency, strict=True))
    spectrum = fft.fftn(random.standard_normal(shape)) * np.exp(-squared / (2 * bandwidth**2))
    texture = fft.ifftn(spectrum).real
    return texture / texture.std()


def _as_set(voxels: Array, classes: Array, names: Sequence[str]) -> tuple[Volume, Labels]:
    grid = Grid.axial(voxels.shape)
    segments = tuple(Segment.plain(index + 1, name) for index, name in enumerate(names))
    labels = Labels((classes + 1).astype(np.uint8), grid, segments)
    return Volume(voxels.astype(np.float32), grid), labels
