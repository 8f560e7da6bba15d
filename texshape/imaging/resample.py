"""Voxels from one grid to another, by world position."""

from dataclasses import replace

import numpy as np
import SimpleITK as sitk
from numpy.typing import ArrayLike

from texshape.imaging.grid import Array, Grid
from texshape.imaging.volume import Labels


def resample(
    voxels: Array, source: Grid, target: Grid, *, nearest: bool = False, outside: float | None = 0.0
) -> Array:
    """Interpolate `voxels` at `target`'s voxel centres, linearly (as float32) or by nearest voxel.

    Beyond the field of view the value is `outside`; None repeats the edge.
    """
    # ITK sees both as unit grids and one index transform, which also carries shear.
    to_source = np.linalg.inv(source.ijk_to_ras) @ target.ijk_to_ras
    resampler = sitk.ResampleImageFilter()
    resampler.SetTransform(sitk.AffineTransform(to_source[:3, :3].ravel(), to_source[:3, 3]))
    resampler.SetSize(target.shape[::-1])
    resampler.SetInterpolator(sitk.sitkNearestNeighbor if nearest else sitk.sitkLinear)
    resampler.SetOutputPixelType(sitk.sitkUnknown if nearest else sitk.sitkFloat32)
    resampler.SetDefaultPixelValue(float(outside or 0))
    resampler.SetUseNearestNeighborExtrapolator(outside is None)
    image = sitk.GetImageFromArray(voxels.view(np.uint8) if voxels.dtype == bool else voxels)
    result = sitk.GetArrayFromImage(resampler.Execute(image))
    return result.view(bool) if nearest and voxels.dtype == bool else result


def labels_on(labels: Labels, grid: Grid) -> Labels:
    """Place `labels` on another grid."""
    if labels.grid.matches(grid):
        return replace(labels, grid=grid)
    return replace(
        labels, voxels=resample(labels.voxels, labels.grid, grid, nearest=True), grid=grid
    )


def block_mean(voxels: Array, factors: ArrayLike) -> Array:
    """Average whole blocks, as float32 on `grid.scaled(factors)`. The last blocks may be short."""
    for axis, factor in enumerate(np.broadcast_to(factors, voxels.ndim)):
        if factor == 1:
            continue
        along = np.moveaxis(voxels, axis, 0)
        total = along[::factor].astype(np.float32)
        counts = np.ones(len(total), dtype=np.float32)
        for start in range(1, factor):
            part = along[start::factor]
            total[: len(part)] += part
            counts[: len(part)] += 1
        total /= counts.reshape(-1, *[1] * (voxels.ndim - 1))
        voxels = np.moveaxis(total, 0, axis)
    return voxels.astype(np.float32, copy=False)
