"""`texshape train`."""

import time
from argparse import Namespace
from itertools import zip_longest

from texshape.anatomy.model import AnatomyModel, save_model
from texshape.anatomy.settings import TrainingSettings
from texshape.anatomy.train import train_model
from texshape.batch.cohort.cases import Cohort, listing
from texshape.batch.cohort.folder import cohort_files, read_cohort
from texshape.batch.commands.scans import choice_of
from texshape.batch.console import Console, Row
from texshape.batch.guards import check_outputs
from texshape.batch.provenance import input_hash
from texshape.batch.status import DONE
from texshape.errors import InputError
from texshape.imaging.files.tables import write_csv
from texshape.settings import Method
from texshape.shape.quality import shape_quality


def run(arguments: Namespace, console: Console) -> int:
    """Run the command."""
    start, path = time.perf_counter(), arguments.output
    settings, cohort = settings_of(arguments), open_cohort(arguments, console)
    check_outputs(
        [path, arguments.quality], [arguments.cohort / "dataset.json", *cohort_files(cohort)]
    )
    training = train_model(cohort, settings, console.progress)
    save_model(training.model, path)
    if arguments.quality:
        write_csv(arguments.quality, _quality_rows(training.model))
    console.result(
        path.name,
        cohort.review + training.review,
        time.perf_counter() - start,
        output=str(path),
        cases=len(cohort),
        objects=[segment.name for segment in training.model.segments],
        model_sha256=input_hash(path),
    )
    console.note(f"Wrote {path}")
    return DONE


def settings_of(arguments: Namespace) -> TrainingSettings:
    """Return the settings of training. The cohort itself holds the choice of objects."""
    return TrainingSettings(Method(arguments.method), effort=arguments.effort)


def open_cohort(arguments: Namespace, console: Console) -> Cohort:
    """Read the cohort's labels, and stop before any training if some cannot be read."""
    cohort = read_cohort(arguments.cohort, arguments.objects, choice_of(arguments))
    if cohort.errors:
        raise InputError(" ".join(cohort.errors))
    console.note(f"{len(cohort)} cases with {listing([part.name for part in cohort.segments])}")
    return cohort


def _quality_rows(model: AnatomyModel) -> list[Row]:
    rows: list[Row] = []
    for segment, shape in zip(model.segments, model.assembly.shapes, strict=True):
        quality = shape_quality(shape)
        curves = quality.compactness, quality.generalisation_mm, quality.specificity_mm
        columns = "compactness", "generalisation_mm", "specificity_mm"
        rows += [
            {"object": segment.name, "modes": modes, **dict(zip(columns, values, strict=True))}
            for modes, values in enumerate(zip_longest(*curves), 1)
        ]
    return rows
