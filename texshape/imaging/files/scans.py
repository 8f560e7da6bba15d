"""Scans in and out."""

import warnings
from math import prod
from pathlib import Path

import numpy as np

from texshape.imaging.files import names
from texshape.imaging.files.choice import ONLY_ONE, Choice
from texshape.imaging.files.dicom import is_dicom, read_instance, series_files
from texshape.imaging.files.formats import read_file, read_size, write_image
from texshape.imaging.files.payload import data_files
from texshape.imaging.files.series import read_series
from texshape.imaging.files.stored import is_sheared
from texshape.imaging.volume import Volume
from texshape.review import Review

_SHEARED = (
    "The slices are sheared, as by a tilted gantry. The result has the same shear, "
    "which Slicer shows correctly from NRRD; some programs cannot read it from NIfTI."
)


def read_scan(path: Path | str, choice: Choice = ONLY_ONE) -> tuple[Volume, Review]:
    """Read a volume file, a DICOM folder, or the series that one DICOM file belongs to."""
    path = Path(path)
    if is_series(path):
        volume, review = read_series(path, choice)
    else:
        stored, review = read_file(path), Review()
        frame = stored.frames[choice.frame_of(path, len(stored.frames))]
        # The copy lets go of the other frames.
        voxels = frame.copy() if len(stored.frames) > 1 else np.ascontiguousarray(frame)
        volume = Volume(voxels, stored.grid, path.name)
    return volume, review + Review(warnings=(_SHEARED,) if is_sheared(volume.grid) else ())


def read_volume(path: Path | str, choice: Choice = ONLY_ONE) -> Volume:
    """Read a scan as `read_scan` does, with its findings as Python warnings."""
    volume, review = read_scan(path, choice)
    warn_of(review)
    return volume


def write_volume(volume: Volume, path: Path | str) -> None:
    """Write a scan as NRRD or NIfTI."""
    write_image(Path(path), volume)


def scan_files(path: Path) -> list[Path]:
    """List every file that `read_scan` may read."""
    if is_series(path):
        return series_files(path)
    return (
        [path, *data_files(path)] if names.ending(path) in names.NRRD + names.METAIMAGE else [path]
    )


def scan_voxels(path: Path) -> int:
    """Estimate a scan's voxels from one header."""
    if not is_series(path):
        return prod(read_size(path))
    files = scan_files(path)
    first = next(filter(None, map(read_instance, files)), None)
    return prod(first.size) * len(files) if first else 0


def warn_of(review: Review) -> None:
    """Give a reader's findings to a script that did not ask for them."""
    for finding in review.reasons + review.warnings:
        warnings.warn(finding, stacklevel=3)


def is_series(path: Path) -> bool:
    """Tell whether a path is read as DICOM."""
    return path.is_dir() or (names.ending(path) not in names.VOLUMES and is_dicom(path))
