"""Phantoms on disk, and the one model and classifier that all these tests share."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from Testing.unit.batch.command import texshape
from Testing.unit.files.samples import write_layers
from texshape.evaluation.phantoms.abdomen import abdomen_cohort
from texshape.evaluation.phantoms.knee import knee_phantom
from texshape.imaging.files.labels import read_labels, write_labels
from texshape.imaging.files.markups import write_box
from texshape.imaging.files.scans import write_volume
from texshape.imaging.volume import Segment


@pytest.fixture(scope="session")
def scheduler():
    """The address of a two-worker Dask cluster, which replaces a worker that dies."""
    from distributed import LocalCluster

    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as cluster:
        yield cluster.scheduler_address


@pytest.fixture(scope="session")
def knee(tmp_path_factory):
    """A knee with its boxes, and the result and classifier that they give."""
    folder, phantom = tmp_path_factory.mktemp("knee"), knee_phantom(spacing=(1.2, 1.2, 2.4))
    files = {
        "scan": "knee.nrrd", "boxes": "boxes", "joint": "joint.mrk.json", "bones": "bones.seg.nrrd",
        "tissues": "tissues.seg.nrrd", "classifier": "knee.classifier",
    }  # fmt: skip
    knee = SimpleNamespace(phantom=phantom, **{key: folder / name for key, name in files.items()})
    write_volume(phantom.volume, knee.scan)
    write_labels(phantom.anatomy, knee.bones)
    write_box(phantom.joint, knee.joint)
    for box in phantom.boxes:
        write_box(box, knee.boxes / f"{box.name}.mrk.json")
    saved = "--save-classifier", knee.classifier
    texshape("texture", knee.scan, "--training", knee.boxes, *saved, "-o", knee.tissues)
    knee.result = read_labels(knee.tissues)
    return knee


@pytest.fixture(scope="session")
def people():
    return abdomen_cohort(6, spacing=(8, 5, 5))


@pytest.fixture(scope="session")
def tidy_cohort(tmp_path_factory, people):
    folder = tmp_path_factory.mktemp("cohort")
    for case in people:
        write_volume(case.volume, folder / f"{case.name}.nrrd")
        write_labels(case.labels, folder / f"{case.name}.seg.nrrd")
    return folder


@pytest.fixture(scope="session")
def evaluation(tmp_path_factory, tidy_cohort):
    """The manual's example of `evaluate`, run in this process."""
    words = "evaluate", tidy_cohort, "--folds", 2, "--objects", "spleen", "--method", "paper"
    folder = tmp_path_factory.mktemp("scores")
    texshape(*words, "--jobs", 1, "-o", folder)
    return SimpleNamespace(words=words, folder=folder)


@pytest.fixture(scope="session")
def untidy_cohort(tmp_path_factory, people):
    """Five cases, each labelled in another untidy way."""
    folder = tmp_path_factory.mktemp("cohort")
    for case in people[:5]:
        write_volume(case.volume, folder / f"{case.name}.nrrd")
    tidy, respelled, flawed, layered, cut = (folder / f"{c.name}.seg.nrrd" for c in people[:5])
    write_labels(people[0].labels, tidy)

    labels = people[1].labels
    spellings = "Liver", "Kidney_R", "kidney left", "SPLEEN"
    segments = tuple(Segment.plain(9 - value, name) for value, name in enumerate(spellings, 1))
    voxels = np.where(labels.voxels, 9 - labels.voxels, 0)
    write_labels(replace(labels, voxels=voxels, segments=segments), respelled)

    labels = people[2].labels
    voxels = np.where(labels.mask("spleen"), 0, labels.voxels)
    skipped = voxels[int(np.nonzero(labels.mask("liver"))[0].mean())]
    skipped[skipped == labels.segment("liver").value] = 0
    voxels[2, 2, 2] = labels.segment("left kidney").value
    write_labels(replace(labels, voxels=voxels, segments=labels.segments[:3]), flawed)

    labels = people[3].labels
    organs = {segment.name: segment.value for segment in labels.segments}
    body = np.ones(labels.grid.shape), {"body": 1}
    write_layers(layered, [(labels.voxels, organs), body], labels.grid)

    labels = people[4].labels
    top = slice(None, int(np.nonzero(labels.mask("liver"))[0].mean()) + 2), slice(None), slice(None)
    write_volume(people[4].volume.crop(top), folder / f"{people[4].name}.nrrd")
    write_labels(labels, cut)
    return folder


@pytest.fixture(scope="session")
def abdomen(tmp_path_factory, people, untidy_cohort):
    """A model of the untidy cohort, and a scan that it has not seen with its result."""
    folder = tmp_path_factory.mktemp("abdomen")
    model, scan, output = folder / "organs.model", folder / "new.nrrd", folder / "new.seg.nrrd"
    organs = [segment.name for segment in people[0].labels.segments]
    training = texshape("train", untidy_cohort, "--objects", *organs, "--effort", 0.3, "-o", model)
    write_volume(people[5].volume, scan)
    outcome = texshape("segment", scan, "--model", model, "-o", output)
    return SimpleNamespace(
        model=model,
        training=training,
        scan=scan,
        case=people[5],
        outcome=outcome,
        result=read_labels(output),
    )
