"""NRRD out. It is written here because ITK's writer is slower and may not notice a full disk."""

from collections.abc import Mapping
from pathlib import Path

from texshape.imaging.files.streams import write_file
from texshape.imaging.grid import LPS_RAS, Array, Grid

_TYPES = {"float32": "float", "float64": "double"}
# A value is one line. The format can escape a newline, but no other line ending.
_ESCAPES = str.maketrans({"\\": "\\\\", "\n": "\\n", "\r": " ", "\0": " "})


def write_nrrd(path: Path, voxels: Array, grid: Grid, fields: Mapping[str, str]) -> None:
    """Write a gzipped volume in LPS, with `fields` as key-value pairs."""
    *axes, origin = (
        f"({','.join(map(repr, column))})" for column in (LPS_RAS @ grid.ijk_to_ras)[:3].T.tolist()
    )
    lines = [
        "NRRD0004",
        f"type: {_TYPES.get(voxels.dtype.name, voxels.dtype.name)}",
        "dimension: 3",
        "space: left-posterior-superior",
        f"sizes: {' '.join(map(str, grid.shape[::-1]))}",
        f"space directions: {' '.join(axes)}",
        "kinds: domain domain domain",
        "endian: little",
        "encoding: gzip",
        f"space origin: {origin}",
        *(f"{key}:={value.translate(_ESCAPES)}" for key, value in fields.items()),
    ]
    header = "\n".join([*lines, "", ""]).encode(errors="surrogateescape")
    write_file(path, header, b"", voxels, packed=True)
