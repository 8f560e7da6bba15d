"""The DICOM series in a folder, and the user's choice among them."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from texshape.errors import InputError
from texshape.imaging.files import names
from texshape.imaging.files.itk import ijk_to_ras, read_header
from texshape.imaging.grid import Array

_SERIES_UID, _SERIES_NUMBER, _DESCRIPTION = "0020|000e", "0020|0011", "0008|103e"
_INSTANCE_UID, _INSTANCE_NUMBER = "0008|0018", "0020|0013"
# The storage classes of CT, MR and PET images, as a file's first bytes name them.
_IMAGE_CLASSES = tuple(
    f"1.2.840.10008.5.1.4.1.1.{number}\0".encode() for number in ("2", "4", "128")
)
_START_BYTES = 512


@dataclass(frozen=True, eq=False)
class Instance:
    """One DICOM image file: a slice, or a whole multi-frame volume."""

    path: Path
    uid: str
    number: int
    series_uid: str
    series_number: str
    description: str
    size: tuple[int, ...]
    ijk_to_ras: Array

    def is_chosen(self, series: str) -> bool:
        """Tell whether `series` is this one's number or UID, or part of its description."""
        if series.replace(".", "").isdigit():
            return series in (self.series_number, self.series_uid)
        return series.casefold() in self.description.casefold()


def is_dicom(path: Path) -> bool:
    """Tell whether a file is DICOM by its content, since many have no ending."""
    if path.name.upper() == "DICOMDIR" or not path.is_file():
        return False
    return path.suffix.lower() in (".dcm", ".ima") or _start(path)[128:132] == b"DICM"


def dicom_files(folder: Path) -> list[Path]:
    """List the DICOM files directly in a folder."""
    return [path for path in names.entries(folder) if is_dicom(path)]


def series_files(path: Path) -> list[Path]:
    """List the DICOM files beside a file or in a folder; if it has none, those further down."""
    if not path.is_dir():
        return dicom_files(path.parent)
    below = (item for item in names.entries(path) if item.is_dir() and not item.is_symlink())
    return dicom_files(path) or [file for folder in below for file in series_files(folder)]


def read_instance(path: Path) -> Instance | None:
    """Read a file's header. Reports, plans and other files with no image give None."""
    try:
        header = read_header(path, "DICOM")
    except InputError:
        start = _start(path)
        if len(start) < _START_BYTES or any(known in start for known in _IMAGE_CLASSES):
            raise
        return None

    def tag(key: str) -> str:
        return header.GetMetaData(key).strip(" \0") if header.HasMetaDataKey(key) else ""

    return Instance(
        path,
        tag(_INSTANCE_UID),
        int(tag(_INSTANCE_NUMBER)) if tag(_INSTANCE_NUMBER).isdecimal() else 0,
        tag(_SERIES_UID),
        tag(_SERIES_NUMBER),
        tag(_DESCRIPTION),
        header.GetSize(),
        ijk_to_ras(header),
    )


def choose_series(path: Path, series: str | None) -> list[Instance]:
    """Return the files of a folder's only or chosen series, or of the series of a file."""
    folder = path if path.is_dir() else path.parent
    found: dict[str, list[Instance]] = defaultdict(list)
    for instance in filter(None, map(read_instance, series_files(path))):
        found[instance.series_uid].append(instance)
    if not found:
        raise InputError(f"{path} holds no DICOM images. Give a volume file or a series' folder.")
    chosen = list(found.values())
    if path != folder:
        chosen = [files for files in chosen if any(file.path == path for file in files)]
    elif series is not None:
        chosen = [files for files in chosen if files[0].is_chosen(series)]
        exact = [files for files in chosen if files[0].description == series]
        chosen = exact or chosen
    if len(chosen) != 1:
        listing = "; ".join(map(_describe, found.values()))
        raise InputError(
            f"{folder} holds {len(found)} DICOM series: {listing}. "
            "Choose one with --series, by its number, description or UID."
        )
    return _without_copies(chosen[0])


def _without_copies(files: list[Instance]) -> list[Instance]:
    """Drop files that were copied into the folder twice."""
    unique = {
        (file.uid, file.number, np.round(file.ijk_to_ras, 3).tobytes()): file for file in files
    }
    return list(unique.values())


def _describe(files: list[Instance]) -> str:
    first = files[0]
    return f"{first.series_number} '{first.description}' ({len(files)} files, {first.series_uid})"


def _start(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(_START_BYTES)
    except OSError:
        return b""
