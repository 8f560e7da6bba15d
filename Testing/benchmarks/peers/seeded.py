"""What a Slicer user would run with the same boxes. Both take a scan and a map of seeds."""

import numpy as np


def grow_cut(volume, seeds):
    """`vtkImageGrowCutSegment` from slicer-core, with its default of no distance penalty."""
    import slicer
    from vtkmodules.util.numpy_support import numpy_to_vtk, vtk_to_numpy
    from vtkmodules.vtkCommonDataModel import vtkImageData

    def image(voxels):
        data = vtkImageData()
        data.SetDimensions(*voxels.shape[::-1])
        data.SetSpacing(*volume.grid.spacing[::-1])
        data.GetPointData().SetScalars(numpy_to_vtk(voxels.astype(np.int16).ravel(), deep=True))
        return data

    grower = slicer.vtkImageGrowCutSegment()
    grower.SetIntensityVolume(image(volume.voxels))
    grower.SetSeedLabelVolume(image(seeds))
    grower.Update()
    return vtk_to_numpy(grower.GetOutput().GetPointData().GetScalars()).reshape(seeds.shape).copy()


def random_forest(volume, seeds):
    """scikit-image's multiscale features, slice by slice as slices are thick, and a forest."""
    from skimage.feature import multiscale_basic_features
    from sklearn.ensemble import RandomForestClassifier

    planes = volume.voxels.astype(np.float32) / volume.voxels.max()
    features = np.stack(
        [multiscale_basic_features(each, sigma_min=1, sigma_max=16) for each in planes]
    )
    forest = RandomForestClassifier(50, max_depth=10, max_samples=0.05, n_jobs=-1, random_state=0)
    forest.fit(features[seeds > 0], seeds[seeds > 0])
    return np.stack(
        [forest.predict(each.reshape(-1, each.shape[-1])) for each in features]
    ).reshape(seeds.shape)
