"""The down-sampled scan on which recognition works."""

from dataclasses import dataclass

import numpy as np

from texshape.imaging.grid import Array, Grid
from texshape.recognition.ball_scale import ball_scale, homogeneity_sigma

# Darker voxels are air: they are not measured, and cast no vote.
AIR_TONE = 0.01


@dataclass(frozen=True, eq=False)
class CoarseScan:
    """Tones on a grid of cubes, with their ball scale."""

    tones: Array
    radii: Array
    grid: Grid

    @property
    def weighted_radii(self) -> Array:
        """The intensity-weighted ball scale, r'(c) = f(c) r(c)."""
        return self.tones * self.radii


def coarse_scan(tones: Array, grid: Grid, largest_radius: int) -> CoarseScan:
    """Measure the ball scale of everything but air."""
    body = tones > AIR_TONE
    sigma = homogeneity_sigma(tones, body)
    radii = ball_scale(tones, grid.spacing, sigma, largest_radius, body)
    return CoarseScan(tones, np.ascontiguousarray(radii), grid)
