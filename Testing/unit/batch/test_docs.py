"""The examples of the manual's command pages, run on smaller phantoms in the demo's layout."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from Testing.unit.batch.command import texshape
from texshape.batch.arguments import build_parser

DOCS = Path(__file__).parents[3] / "docs"


@pytest.fixture
def demo(knee, abdomen, tidy_cohort, tmp_path, monkeypatch):
    files = {
        "phantoms/knee.nrrd": knee.scan,
        "phantoms/boxes": knee.boxes,
        "phantoms/joint.mrk.json": knee.joint,
        "phantoms/cohort": tidy_cohort,
        "phantoms/abdomen.model": abdomen.model,
        "phantoms/new/phantom_06.nrrd": abdomen.scan,
        "phantom_knee_texture.seg.nrrd": knee.tissues,
    }
    (tmp_path / "demo/phantoms/new").mkdir(parents=True)
    for name, source in files.items():
        (shutil.copytree if source.is_dir() else shutil.copy)(source, tmp_path / "demo" / name)
    monkeypatch.chdir(tmp_path)


@pytest.mark.usefixtures("demo")
@pytest.mark.parametrize("page", ["commands.md", "batch.md", "formats.md"])
def test_every_example_runs(page, scheduler):
    text = (DOCS / page).read_text("utf-8").replace("tcp://127.0.0.1:8786", scheduler)
    blocks = re.findall(r"^```(sh|python)\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
    assert blocks
    for language, code in blocks:
        if language == "python":
            names = {}
            exec(code, names)
            assert not [record.error for record in names.get("records", ()) if record.error]
            continue
        for line in code.splitlines():
            words = shlex.split(line)[1:]
            # The install tests run the demo itself.
            if build_parser().parse_args(words).command != "demo":
                quicker = ["--method", "paper"] if words[0] == "train" else []
                assert texshape(*words, *quicker).cases
