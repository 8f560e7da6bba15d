"""Peak memory of `segment` on a CT of 512 x 512 x 2000, and of `texture` on 512 x 512 x 512.

Usage: python Testing/benchmarks/largest_scans.py DATA_FOLDER [HEAD_AND_NECK_MODEL]
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from texshape.imaging.files.scans import read_volume, write_volume
from texshape.imaging.grid import Grid
from texshape.imaging.resample import resample
from texshape.imaging.volume import Volume

MOST_BYTES = 8e9
TEXSHAPE = (sys.executable, "-m", "texshape")
# A child's peak includes its parent's, so a small process starts the command and reports.
MEASURE = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, stdout=2); "
    "used = resource.getrusage(resource.RUSAGE_CHILDREN); "
    "print(1024 * used.ru_maxrss, used.ru_utime + used.ru_stime)"
)


def enlarged(source, shape, path):
    """Write a real scan's field of view with `shape` voxels."""
    scan = read_volume(source)
    grid = Grid(shape, scan.grid.scaled(np.divide(scan.grid.shape, shape)).affine)
    voxels = resample(scan.voxels, scan.grid, grid, outside=None).astype(np.int16)
    write_volume(Volume(voxels, grid), path)
    return path


def fits(command, scan, *options):
    words = [*TEXSHAPE, command, scan, *options, "-q", "-o", scan.parent / command]
    report = subprocess.check_output([sys.executable, "-c", MEASURE, *words], text=True)
    peak, seconds = map(float, report.split())
    print(f"{command} on {scan.stem}: {peak / 1e9:.1f} GB, {seconds:.0f} CPU s")
    return peak <= MOST_BYTES


def main(data, model=None):
    heads, knee = Path(data, "cohorts/headneck_ct"), Path(data, "texture/knee_dess")
    with tempfile.TemporaryDirectory() as scratch:
        if model is None:
            model = Path(scratch, "model")
            subprocess.run([*TEXSHAPE, "train", heads, "-o", model, "-q"], check=True)
        ct = enlarged(
            min(heads.glob("images/*")), (2000, 512, 512), Path(scratch, "512x512x2000.nii")
        )
        cube = enlarged(knee / "image.nii.gz", (512, 512, 512), Path(scratch, "512x512x512.nii"))
        within = [
            fits("segment", ct, "--model", model),
            fits("texture", cube, "--training", knee / "training"),
        ]
    return int(not all(within))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
