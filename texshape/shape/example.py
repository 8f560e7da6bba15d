"""A training case on a working grid, and the random variations that multiply it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from texshape.imaging.grid import Array, Grid
from texshape.imaging.separable import blur, smooth_noise
from texshape.shape.align import rotation_about
from texshape.tune import P
from texshape.shape.assembly import Placement


@dataclass(frozen=True, eq=False)
class Example:
    """Tones and labels on one grid. Label k + 1 is the assembly's object k."""

    tones: Array
    labels: Array
    grid: Grid
    placement: Placement

    @cached_property
    def present(self) -> list[int]:
        """The objects that have voxels."""
        counts = np.bincount(self.labels.ravel())[1:]
        return [int(k) for k in np.flatnonzero(counts) if self.placement.meshes[k]]

    @cached_property
    def _inside(self) -> Array:
        return np.flatnonzero(self.labels)

    @cached_property
    def _mean_tones(self) -> Array:
        labels, count = self.labels.ravel(), len(self.placement.meshes) + 1
        sums, sizes = np.bincount(labels, self.tones.ravel(), count), np.bincount(labels, None, count)
        return (sums / np.maximum(sizes, 1)).clip(0.05, 0.9)

    def varied_tones(self, spread: float, odd: float, random: np.random.Generator) -> Array:
        """Return the tones as another scanner and patient might give them.

        The whole scan, smooth regions and single objects each get their own gamma, of about
        `spread` in its logarithm.
        """
        # Heavy tails: now and then an organ looks nothing like it usually does.
        count = len(self.placement.meshes) + 1
        own = random.normal(0, 0.6 * spread, count)
        if random.random() < odd:
            wanted = np.log(np.log(random.uniform(0.03, 0.95, count)) / np.log(self._mean_tones))
            own = np.where(random.random(count) < 0.6, wanted, own)
        own[0] = 0
        exponent = np.float32(0.6 * spread) * smooth_noise(self.grid.shape, 4, random)
        exponent += np.float32(random.normal(0, P('glob', 1.3) * spread))
        logs = np.log(self.tones + np.float32(1e-3)) * np.exp(exponent)
        tones = np.exp(logs)
        # The change is blurred, as partial volume would: a crisp edge would give the label away.
        inside = self._inside
        change = np.zeros_like(tones)
        gammas = np.exp(own).astype(np.float32)[self.labels.take(inside)]
        np.put(change, inside, np.exp((logs.take(inside) * gammas).clip(-20, 0)) - tones.take(inside))
        tones = (tones + blur(change, 0.5)).clip(0)
        tones *= np.float32(np.exp(random.normal(0, spread / 4)))
        return tones


def random_distortion(degrees: float, stretch: float, random: np.random.Generator) -> Array:
    """Draw a 3 x 3 rotation and stretch with these standard deviations about each axis."""
    strain = random.normal(0, stretch / 2, (3, 3))
    size = np.exp(random.normal(0, stretch))
    rotation = rotation_about(random.normal(0, np.radians(degrees), 3))
    return size * rotation @ (np.eye(3) + (strain + strain.T) / 2)
