"""A batch of 200 real scans, five of them broken, that is killed twice and resumed.

Usage: python Testing/benchmarks/whole_study.py DATA_FOLDER [MODEL]
Without MODEL, one is trained on the hippocampus cohort. The other cohorts' scans do not fit it, and
should end up among the cases to review.
"""

import json
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from itertools import cycle, islice
from pathlib import Path

import psutil

from texshape.batch.provenance import content_hash

SCANS, FOREIGN_EACH = 200, 5
KILLED_AFTER = (60, 130)
TEXSHAPE = (sys.executable, "-m", "texshape")


def build_study(cohorts, study):
    """Copy the scans under repeated names. Return the five that are broken."""
    own, *others = (
        sorted((cohorts / name / "images").iterdir())
        for name in ("hippocampus_mr", "abdomen_mr", "headneck_ct")
    )
    foreign = [path for images in others for path in images[:FOREIGN_EACH]]
    sources = [*foreign, *islice(cycle(own), SCANS - len(foreign))]
    scans = [study / f"site{index // 40}" / path.name for index, path in enumerate(sources)]
    for source, scan in zip(sources, scans, strict=True):
        scan.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, scan)
    whole = own[0].read_bytes()
    half = len(whole) // 2
    damages = b"", whole[:half], whole[:half] + bytes(64) + whole[half + 64 :], b"Not a scan"
    broken = scans[20::40]
    for scan, content in zip(broken, damages, strict=False):
        scan.write_bytes(content)
    broken[-1] = broken[-1].rename(broken[-1].with_name("huge.nrrd"))
    header = "NRRD0004\ntype: uchar\ndimension: 3\nsizes: 9000 9000 9000\nencoding: raw\n\n"
    broken[-1].write_text(header)
    return broken


def run(words, kill_after=None):
    """Return the cases that a run reported, and its processes' memory after each new one."""
    cases, memory = [], []
    with subprocess.Popen(
        [*TEXSHAPE, *words], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as job:
        for line in job.stdout:
            cases.append(json.loads(line))
            parent = psutil.Process(job.pid)
            if not cases[-1].get("resumed") and len(cases) < SCANS - 5:
                memory.append(sum(p.memory_info().rss for p in (parent, *parent.children())) / 1e6)
            if len(cases) == kill_after:
                job.kill()
                break
        job.stderr.read()
    return cases, memory


def main(data, model=None):
    with tempfile.TemporaryDirectory() as scratch:
        study, out = Path(scratch, "study"), Path(scratch, "out")
        broken = build_study(Path(data, "cohorts"), study)
        inputs = content_hash(sorted(study.glob("*/*")))
        if model is None:
            model = Path(scratch, "model")
            cohort = Path(data, "cohorts", "hippocampus_mr")
            subprocess.run([*TEXSHAPE, "train", cohort, "-o", model, "-q"], check=True)
        made = Counter()
        for kill_after in (*KILLED_AFTER, None):
            cases, memory = run(
                ["segment", study, "--model", model, "-o", out, "--json", "-q"], kill_after
            )
            made.update(case["case"] for case in cases if case.get("resumed") is False)
            print(f"{len(cases)} cases; {memory[9]:.0f} MB early, {memory[-1]:.0f} MB late")
        failed = {
            Path(case["source"]): case["error"] for case in cases if case["status"] == "failed"
        }
        print(*failed.values(), sep="\n")
        print(sum(case["needs_review"] for case in cases) - len(failed), "to review")
        checks = {
            "every good case is done": len(list(out.glob("*.seg.nrrd"))) == SCANS - len(broken),
            "none was done twice": max(made.values()) == 1,
            "just the broken files failed": sorted(failed) == sorted(broken),
            "memory is flat": memory[-1] < 1.1 * memory[9],
            "no partial file is left": not list(out.rglob(".partial*")),
            "the inputs are untouched": content_hash(sorted(study.glob("*/*"))) == inputs,
        }
    for check, holds in checks.items():
        print("ok    " if holds else "FAILED", check)
    return int(not all(checks.values()))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
