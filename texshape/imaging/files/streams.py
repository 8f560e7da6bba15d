"""Voxels to and from byte streams, without a second copy of the volume."""

import gzip
from contextlib import nullcontext
from io import BufferedIOBase
from pathlib import Path

import numpy as np

from texshape.imaging.atomic import atomic_path
from texshape.imaging.grid import Array

PROVENANCE = "texshape_provenance"
"""The header field in which a result says what made it."""

CHUNK_BYTES = 2**20
# Higher levels take several times as long and save little on label maps.
_GZIP_LEVEL = 1


def read_voxels(stream: BufferedIOBase, count: int, dtype: np.dtype) -> Array:
    """Read the stream's last `count` values, in the machine's byte order."""
    voxels = np.empty(count, dtype.newbyteorder("="))
    buffer = voxels.view(np.uint8).data
    for start in range(0, len(buffer), CHUNK_BYTES):
        chunk = buffer[start : start + CHUNK_BYTES]
        if stream.readinto(chunk) < len(chunk):
            raise EOFError
    stream.read(CHUNK_BYTES)  # At its end, a gzip stream checks its checksum.
    return voxels if dtype.isnative else voxels.byteswap(inplace=True)


def write_file(path: Path, plain: bytes, header: bytes, voxels: Array, *, packed: bool) -> None:
    """Write `plain`, then `header` and little-endian voxels, which are gzipped if `packed`."""
    with atomic_path(path) as partial, partial.open("wb") as file:
        file.write(plain)
        # With no name and no time, the same voxels give the same bytes.
        opened = gzip.GzipFile("", "wb", _GZIP_LEVEL, file, 0) if packed else nullcontext(file)
        with opened as stream:
            stream.write(header)
            for plane in voxels:
                stream.write(np.ascontiguousarray(plane, voxels.dtype.newbyteorder("<")).data)
