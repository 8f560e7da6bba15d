"""Pose by affine registration of an atlas, with SimpleITK."""

import numpy as np
import SimpleITK as sitk

from texshape.evaluation.cross_validation import voxel_centroid
from texshape.imaging.separable import regrid

VOXEL_MM = 6


def _small(volume):
    grid = volume.grid.scaled(VOXEL_MM / volume.grid.spacing)
    voxels = regrid(volume.voxels, volume.grid, grid)
    image = sitk.GetImageFromArray(voxels - voxels.min())
    image.SetSpacing([VOXEL_MM] * 3)
    image.SetDirection((grid.ijk_to_ras[:3, :3] / VOXEL_MM).ravel())
    image.SetOrigin(grid.ijk_to_ras[:3, 3])
    return image


def registered_centre(volume, atlases):
    """Carry the centre of the atlas with the most usual object volume into the scan."""
    sizes = [
        np.count_nonzero(each.labels.voxels) * each.labels.grid.voxel_volume for each in atlases
    ]
    atlas = atlases[np.argsort(sizes)[len(sizes) // 2]]
    fixed, moving = _small(atlas.volume), _small(volume)
    method = sitk.ImageRegistrationMethod()
    method.SetMetricAsMattesMutualInformation(32)
    method.SetMetricSamplingStrategy(method.RANDOM)
    method.SetMetricSamplingPercentage(0.1, seed=1)
    method.SetOptimizerAsRegularStepGradientDescent(2, 0.02, 100)
    method.SetOptimizerScalesFromPhysicalShift()
    method.SetShrinkFactorsPerLevel([2, 1])
    method.SetSmoothingSigmasPerLevel([VOXEL_MM, 0])
    moments = sitk.CenteredTransformInitializerFilter.MOMENTS
    method.SetInitialTransform(
        sitk.CenteredTransformInitializer(fixed, moving, sitk.AffineTransform(3), moments)
    )
    return np.array(method.Execute(fixed, moving).TransformPoint(voxel_centroid(atlas.labels)))
