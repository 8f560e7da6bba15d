"""M-VTS: segmentation by volumetric texture (Reyes-Aldasoro and Bhalerao, 2007)."""
