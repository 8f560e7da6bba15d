"""Distance maps in millimetres."""

import numpy as np
import SimpleITK as sitk
from numpy.typing import ArrayLike

from texshape.imaging.grid import Array

# Stands for "no such voxel anywhere"; finite, so that sums and interpolation stay numbers.
FAR_MM = 1e4


def distance_to(mask: Array, spacing: ArrayLike) -> Array:
    """Return each voxel's distance to the nearest voxel centre of `mask`; 0 inside it."""
    if not mask.any() or mask.all():
        return np.where(mask, np.float32(0), np.float32(FAR_MM))
    image = sitk.GetImageFromArray(mask.view(np.uint8))
    image.SetSpacing(np.broadcast_to(np.asarray(spacing, dtype=float), 3)[::-1].tolist())
    maurer = sitk.SignedMaurerDistanceMap(image, squaredDistance=False, useImageSpacing=True)
    return np.maximum(sitk.GetArrayViewFromImage(maurer), 0)
