"""Voxels with their geometry: types, resampling, intensities and files."""
