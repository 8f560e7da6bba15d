"""Bias correction and denoising, standing in for the scale-based filters of HSMOR's section VI."""

from dataclasses import replace

import numpy as np
import SimpleITK as sitk

from texshape.imaging.grid import Array
from texshape.imaging.separable import regrid
from texshape.imaging.standardise import grey_landmarks
from texshape.imaging.volume import Volume

# A bias field is so smooth that this many samples along each axis hold it.
_BIAS_SAMPLES = 24


def corrected_and_denoised(volume: Volume) -> Volume:
    """Divide out coil bias with N4, then smooth by edge-preserving diffusion."""
    landmarks = grey_landmarks(volume.voxels)
    voxels = ((volume.voxels - landmarks.floor) / (landmarks.median - landmarks.floor)).clip(0)
    volume = replace(volume, voxels=voxels.astype(np.float32))
    image = sitk.GetImageFromArray(volume.voxels / _bias_field(volume))
    image.SetSpacing((volume.grid.spacing[::-1] / volume.grid.spacing.min()).tolist())
    smooth = sitk.GradientAnisotropicDiffusion(
        image, timeStep=0.06, conductanceParameter=1.0, numberOfIterations=3
    )
    return replace(volume, voxels=sitk.GetArrayFromImage(smooth))


def _bias_field(volume: Volume) -> Array:
    small = volume.grid.scaled(np.array(volume.grid.shape) / _BIAS_SAMPLES)
    voxels = regrid(volume.voxels, volume.grid, small)
    image = sitk.GetImageFromArray(voxels + np.float32(1e-3))
    n4 = sitk.N4BiasFieldCorrectionImageFilter()
    n4.SetMaximumNumberOfIterations([15, 15])
    n4.SetNumberOfWorkUnits(1)  # Its sums depend on how the work is split.
    n4.Execute(image, sitk.GetImageFromArray((voxels > 0.3).view(np.uint8)))
    field = np.exp(sitk.GetArrayFromImage(n4.GetLogBiasFieldAsImage(image)))
    return regrid(field, small, volume.grid)
