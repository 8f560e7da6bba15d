"""Small scans in the forms that hospitals store them, written without the product's writers."""

import locale

import numpy as np
import SimpleITK as sitk
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from texshape.imaging.grid import LPS_RAS, Grid
from texshape.imaging.volume import Volume

MR_IMAGE = "1.2.840.10008.5.1.4.1.1.4"


@st.composite
def grids(draw, largest=7):
    """Any size, spacing, obliquity and handedness."""
    shape = draw(st.tuples(*[st.integers(1, largest)] * 3))
    spacing = draw(st.tuples(*[st.floats(0.2, 8)] * 3))
    angles = draw(st.tuples(*[st.sampled_from([0, 90, 180, -90]) | st.floats(-180, 180)] * 3))
    flips = draw(st.tuples(*[st.sampled_from([1, -1])] * 3))
    affine = np.eye(4)
    affine[:3, :3] = Rotation.from_euler("xyz", angles, degrees=True).as_matrix() * spacing * flips
    affine[:3, 3] = draw(st.tuples(*[st.floats(-300, 300)] * 3))
    return Grid(shape, affine)


def ramp(grid, dtype=np.int16):
    """A volume in which every voxel is different."""
    return Volume(np.arange(grid.size).reshape(grid.shape).astype(dtype), grid)


def itk_image(image):
    result = sitk.GetImageFromArray(image.voxels, isVector=image.voxels.ndim == 4)
    to_lps = LPS_RAS @ image.grid.ijk_to_ras
    spacing = image.grid.spacing[::-1]
    result.SetSpacing(spacing.tolist())
    result.SetDirection((to_lps[:3, :3] / spacing).ravel().tolist())
    result.SetOrigin(to_lps[:3, 3].tolist())
    return result


def write_itk(image, path, compressed=False):
    path.parent.mkdir(parents=True, exist_ok=True)
    sitk.WriteImage(itk_image(image), str(path), compressed)
    return path


def write_frames(volumes, path, vector=False):
    images = [itk_image(volume) for volume in volumes]
    sitk.WriteImage(sitk.Compose(images) if vector else sitk.JoinSeries(images), str(path))
    return path


def write_dicom(volume, folder, series=1, description="T2", slices=None, first_number=1):
    """Write `slices` of a volume, under names without an ending that are out of slice order."""
    folder.mkdir(parents=True, exist_ok=True)
    to_lps = LPS_RAS @ volume.grid.ijk_to_ras
    cosines = (to_lps[:3, :2] / volume.grid.spacing[:0:-1]).T.ravel()
    writer = sitk.ImageFileWriter()
    writer.SetImageIO("GDCMImageIO")
    writer.KeepOriginalImageUIDOn()
    paths, own_locale = [], locale.setlocale(locale.LC_ALL)
    for k in range(volume.grid.shape[0]) if slices is None else slices:
        number = first_number + k
        image = sitk.GetImageFromArray(volume.voxels[k].astype(np.int16))
        image.SetSpacing(volume.grid.spacing[:0:-1].tolist())
        tags = {
            "0008|0016": MR_IMAGE,
            "0008|0018": f"2.25.{series}.{number}",
            "0008|0060": "MR",
            "0008|103e": description,
            "0020|000d": "2.25.1",
            "0020|000e": f"2.25.{series}",
            "0020|0011": str(series),
            "0020|0013": str(number),
            "0020|0032": "\\".join(f"{x:.4f}" for x in (to_lps @ [0, 0, k, 1])[:3]),
            "0020|0037": "\\".join(f"{x:.8f}" for x in cosines),
        }
        for key, value in tags.items():
            image.SetMetaData(key, value)
        paths.append(folder / f"IM{number * 7919 % 10007}_{series}")
        writer.SetFileName(str(paths[-1]))
        writer.Execute(image)
    # ITK's DICOM writer leaves the C locale set, in which later tests would read text as ASCII.
    locale.setlocale(locale.LC_ALL, own_locale)
    return paths


def tilted(grid, degrees=20):
    """The grid of a scan whose table moved obliquely to its slices."""
    affine = grid.affine.copy()
    affine[:3, 0] += np.tan(np.radians(degrees)) * grid.spacing[0] * grid.directions[:, 1]
    return Grid(grid.shape, affine)


def write_layers(path, layers, grid):
    """Write a .seg.nrrd from (voxels, {name: value}) layers."""
    stack = np.stack([voxels for voxels, _ in layers], axis=-1).astype(np.uint8)
    image = sitk.GetImageFromArray(stack, isVector=True)
    image.CopyInformation(itk_image(Volume(stack[..., 0], grid)))
    described = [(at, *item) for at, (_, named) in enumerate(layers) for item in named.items()]
    for index, (layer, name, value) in enumerate(described):
        for key, text in {"ID": index, "Name": name, "Layer": layer, "LabelValue": value}.items():
            image.SetMetaData(f"Segment{index}_{key}", str(text))
    sitk.WriteImage(image, str(path), True)
    return path


def cut_short(path, share=0.6):
    content = path.read_bytes()
    path.write_bytes(content[: int(share * len(content))])
    return path


def write_false_header(path, sizes):
    """Write a NRRD that claims voxels which it does not have."""
    sizes = " ".join(map(str, sizes))
    path.write_text(
        f"NRRD0004\ntype: short\ndimension: 3\nsizes: {sizes}\nendian: little\nencoding: raw\n\n"
    )
    return path
