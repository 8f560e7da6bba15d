"""The tables of docs/speed.md: texshape and its peers on the same inputs, in one run.

Usage: python -m Testing.benchmarks.speed DATA_FOLDER ANTS_PYTHON
It needs the `benchmark` extra, and the interpreter of another environment that has antspyx.
This file imports nothing large, as a child's peak memory starts from its parent's.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import mean
from typing import NamedTuple

from Testing.benchmarks.tables import heading, row


class Cost(NamedTuple):
    cpu: float
    wall: float
    gigabytes: float

    def __str__(self):
        return f"{self.cpu:.2f} ({self.wall:.2f}), {self.gigabytes:.2f} GB"


def process(*words):
    """Run a command; return its whole cost, and the JSON on its last line if there is any."""
    start = time.perf_counter()
    with subprocess.Popen(list(map(str, words)), stdout=subprocess.PIPE, encoding="utf-8") as child:
        last = child.stdout.read().strip().rpartition("\n")[2]
        _, status, used = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"Failed: {words}")
    cost = Cost(
        used.ru_utime + used.ru_stime, time.perf_counter() - start, used.ru_maxrss * 1024 / 1e9
    )
    return cost, json.loads(last) if last.startswith("{") else {}


def average(costs):
    return Cost(*map(mean, zip(*costs, strict=True)))


def command(*words):
    return process(sys.executable, "-m", "texshape", *words)[0]


def job(name, data, work):
    whole, parts = process(sys.executable, "-m", "Testing.benchmarks.speed_jobs", name, data, work)
    return {part: Cost(*seconds, whole.gigabytes) for part, seconds in parts.items()}


def faster(name, ours, peer_name, peer):
    row(name, ours, peer_name, peer, f"{peer.cpu / ours.cpu:.1f}x faster")


def slower(name, ours, base_name, base):
    ratios = (
        f"{ours.cpu / base.cpu:.1f}x the time, {ours.gigabytes / base.gigabytes:.1f}x the memory"
    )
    row(name, ours, base_name, base, ratios)


def knee_rows(data, work):
    folder = data / "texture/knee_dess"
    ours, grow_cut = job("texture", data, work), job("grow-cut", data, work)["peer"]
    faster("M-VTS on `knee_dess`, in memory", ours["texture"], "grow-cut", grow_cut)
    faster("The same after moving one box", ours["moved"], "the first run", ours["texture"])
    faster("Cartilage with measurements", ours["cartilage"], "grow-cut", grow_cut)
    whole = command(
        "texture",
        folder / "image.nii.gz",
        "--training",
        folder / "training",
        "-q",
        "-o",
        work / "t.seg.nrrd",
    )
    faster(
        "`texshape texture`, whole process",
        whole,
        "random forest",
        job("forest", data, work)["peer"],
    )
    return {
        "One forward FFT of `knee_dess`, the floor of M-VTS": ours["fft"],
        "Writing its segmentation": ours["write"],
        "Reading 16 DICOM slices": ours["dicom"],
    }


def abdomen_rows(data, work, ants_python):
    cohort = data / "cohorts/abdomen_mr"
    scans = sorted(cohort.glob("images/*"))[:2]
    job("models", data, work)

    def segment(scan):
        return command(
            "segment",
            scan,
            "--model",
            work / "abdomen.model",
            "-q",
            "-o",
            work / f"{scan.stem}.seg.nrrd",
        )

    script = Path(__file__).parent / "peers/multi_atlas.py"
    runs = [process(ants_python, script, cohort, scan.name) for scan in scans]
    atlas = average(cost for cost, _ in runs)
    name = f"multi-atlas (Dice {mean(scores['dice'] for _, scores in runs):.2f})"
    native = [segment(scan) for scan in scans]
    faster("`texshape segment` on `abdomen_mr`, whole process", average(native), name, atlas)
    slower("The same at 512 x 512 x 150", segment(work / "large.nii"), "native size", native[0])
    training = command("train", cohort, "-q", "-o", work / "all.model")
    faster("`texshape train` on 16 cases, whole process", training, "one multi-atlas case", atlas)
    batch = ("segment", cohort / "images", "--model", work / "all.model")
    folds = ("evaluate", cohort, "--folds", 2)
    return {
        "`texshape segment` on 16 cases, with the report": command(*batch, "-q", "-o", work / "b"),
        "`texshape evaluate` on them, 2 folds": command(*folds, "-q", "-o", work / "e"),
    }


def growth_rows(data, work):
    for kind, name, base in (
        ("voxels", "M-VTS on `knee_dess`", "a tenth of the voxels"),
        ("cases", "Training on 40 phantoms", "4 phantoms"),
        ("objects", "Training and segmenting 20 objects", "2 objects"),
    ):
        slower(name, job(f"{kind}-10", data, work)["job"], base, job(kind, data, work)["job"])


def main(data, ants_python):
    with tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch)
        heading("Job", "CPU (wall) s, peak", "Reference", "CPU (wall) s, peak", "CPU ratio")
        waits = knee_rows(Path(data), work)
        waits |= abdomen_rows(Path(data), work, ants_python)
        growth_rows(Path(data), work)
        waits["`texshape --help`"] = command("--help")
        waits["`texshape demo`"] = command("demo", work / "demo", "-q")
    heading("Wait", "CPU (wall) s")
    for name, cost in waits.items():
        row(name, f"{cost.cpu:.2f} ({cost.wall:.2f})")


if __name__ == "__main__":
    main(*sys.argv[1:])
