"""The demo, from an installed copy and away from the checkout."""

import csv
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from Testing.unit.batch.jobs import contents

CHECKOUT = Path(__file__).parents[3]


def run(*command, **options):
    done = subprocess.run(
        list(map(str, command)), capture_output=True, encoding="utf-8", check=False, **options
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def install(what, target):
    options = "--no-deps", "--no-index", "--no-build-isolation", "--no-compile"
    run(sys.executable, "-m", "pip", "install", *options, "--target", target, what)
    return target


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A git repository of the package as it is in the checkout now."""
    folder = tmp_path_factory.mktemp("source")
    shutil.copytree(CHECKOUT / "texshape", folder / "texshape")
    for name in ("pyproject.toml", "README.md", "LICENSE.txt", ".gitignore"):
        shutil.copy(CHECKOUT / name, folder)
    git = "git", "-C", folder, "-c", "user.name=test", "-c", "user.email=", "-c", "commit.gpgsign=0"
    for words in (["init"], ["add", "."], ["commit", "-m", "Test"]):
        run(*git, *words)
    return folder


@pytest.fixture(scope="module")
def from_wheel(source, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    run(sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", folder, source)
    return install(next(folder.glob("*.whl")), folder / "site")


def test_a_git_url_installs_the_same_program_as_the_wheel(source, from_wheel, tmp_path):
    from_git = install(f"git+{source.as_uri()}", tmp_path)
    for pattern in ("texshape/**/*.py", "bin/*"):
        assert contents(from_git, pattern) == contents(from_wheel, pattern) != {}
    assert contents(from_git, "texshape/**/*.py") == contents(source, "texshape/**/*.py")


def test_the_demo_runs_from_a_wheel(from_wheel, tmp_path):
    options = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(from_wheel)}}
    where = run(sys.executable, "-c", "import texshape; print(texshape.__file__)", **options).stdout
    assert Path(where).is_relative_to(from_wheel)
    done = run(from_wheel / "bin" / "texshape", "demo", "demo", **options)
    assert "100%" in done.stderr
    rows = list(csv.DictReader((tmp_path / "demo/results.csv").read_text().splitlines()))
    dice = {row["object"]: float(row["dice"]) for row in rows}
    assert min(dice["bone"], dice["liver"], dice["spleen"]) > 0.85
    assert dice["femoral cartilage"] > 0.6
    assert (
        len(list(tmp_path.glob("demo/*.seg.nrrd")))
        == len(list(tmp_path.glob("demo/records/*.png")))
        == 4
    )
