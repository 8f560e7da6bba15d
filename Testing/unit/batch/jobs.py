"""A job that takes no time, so that the runner can be tested on many cases."""

import os
import time
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import numpy as np

from texshape.batch.job import Product, volume_rows
from texshape.imaging.files.scans import write_volume
from texshape.imaging.grid import Grid
from texshape.imaging.volume import Labels, Segment, Volume
from texshape.review import Review


@dataclass(frozen=True)
class ThresholdJob:
    """Labels bright voxels. A scan's name can make it crash, wait or ask for review."""

    command: ClassVar[str] = "threshold"
    bytes_per_voxel: ClassVar[int] = 1

    level: float = 50
    name: str = "bright"

    @property
    def recipe(self):
        return {"settings": {"level": self.level}}

    def run(self, volume, output, _progress):
        started = output.parent.parent / f"{volume.name}.started"
        first_try = not started.exists()
        started.write_text(str(os.getpid()))
        if "crash" in volume.name or ("once" in volume.name and first_try):
            os._exit(9)
        if "slow" in volume.name:
            time.sleep(600)
        voxels = (volume.voxels > self.level).astype(np.uint8)
        labels = Labels(voxels, volume.grid, (Segment.plain(1, self.name),))
        review = Review(("It is doubtful.",) if "doubt" in volume.name else ())
        return Product(labels, review, volume_rows(labels))


def write_scan(path: Path, seed=0):
    voxels = np.random.default_rng(seed).integers(0, 100, (6, 8, 10), np.int16)
    write_volume(Volume(voxels, Grid.axial(voxels.shape)), path)
    return path


def write_scans(folder, *names):
    return [write_scan(folder / name, seed) for seed, name in enumerate(names)]


def contents(folder, pattern="**/*"):
    """Return the bytes of each file, by its path in the folder."""
    files = filter(Path.is_file, folder.glob(pattern))
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}
