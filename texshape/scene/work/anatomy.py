"""Building, scoring and applying a shape model. Recognition is kept for corrections."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from texshape.anatomy import segment
from texshape.anatomy.case import Case
from texshape.anatomy.model import AnatomyModel
from texshape.anatomy.segment import AnatomyResult
from texshape.anatomy.settings import TrainingSettings
from texshape.anatomy.train import Training, train_model
from texshape.batch.cohort.cases import Cohort, MemoryCase
from texshape.batch.cohort.folder import read_cohort
from texshape.batch.cohort.survey import CaseSurvey, survey
from texshape.delineation.marks import Mark
from texshape.errors import InputError
from texshape.evaluation import cross_validation
from texshape.evaluation.cross_validation import CaseScore
from texshape.imaging.grid import Array
from texshape.imaging.mesh import Mesh
from texshape.imaging.volume import Volume
from texshape.progress import Progress, span
from texshape.review import Review
from texshape.scene.work.memory import Memory

Cases = Path | Sequence[MemoryCase]


class Survey(NamedTuple):
    """A cohort's objects, a row for each case, and what is unpaired or unmatched."""

    objects: tuple[str, ...]
    cases: list[CaseSurvey]
    review: Review


class ScoreRow(NamedTuple):
    """A held-out case's scores, without its voxels."""

    name: str
    mean_dice: float
    dice: dict[str, float]
    review: Review


class Scores(NamedTuple):
    """A row for each case, and the worst case in full."""

    rows: list[ScoreRow]
    worst: CaseScore
    worst_case: Case


class Found(NamedTuple):
    """The part of a recognition that is shown."""

    pose: Array
    meshes: Sequence[Mesh]
    ball_scale: Volume
    review: Review


def check_cases(cases: Cases, _memory: Memory, progress: Progress) -> Survey:
    """Read every case once."""
    cohort = _cohort(cases, (), span(progress, 0, 0.3))
    rows = survey(cohort, span(progress, 0.3, 1))
    return Survey(tuple(each.name for each in cohort.segments), rows, cohort.review)


def build(
    cases: Cases, settings: TrainingSettings, _memory: Memory, progress: Progress
) -> Training:
    """Train a model."""
    cohort = _readable_cohort(cases, settings, span(progress, 0, 0.05))
    training = train_model(cohort, replace(settings, objects=()), span(progress, 0.05, 1))
    return replace(training, review=cohort.review + training.review)


def cross_validate(
    cases: Cases, settings: TrainingSettings, folds: int | None, _memory: Memory, progress: Progress
) -> Scores:
    """Score every case with a model that has not seen it."""
    cohort = _readable_cohort(cases, settings, span(progress, 0, 0.02))
    scores = cross_validation.cross_validate(
        cohort, replace(settings, objects=()), folds, span(progress, 0.02, 1)
    )
    worst = min(scores, key=lambda case: case.mean_dice)
    return Scores([_row(case) for case in scores], worst, cohort[worst.index])


def recognise(volume: Volume, model: AnatomyModel, memory: Memory, progress: Progress) -> Found:
    """Find the pose."""
    return _shown(memory.recall(segment.recognise, volume, model, progress=progress))


def delineate(
    volume: Volume,
    model: AnatomyModel,
    pose: Array | None,
    marks: Sequence[Mark],
    memory: Memory,
    progress: Progress,
) -> tuple[Found, AnatomyResult]:
    """Return the recognition, and the objects delineated from `pose` or else from its own."""
    found = memory.recall(segment.recognise, volume, model, progress=span(progress, 0, 0.3))
    return _shown(found), segment.delineate(found, model, pose, marks, span(progress, 0.3, 1))


def _shown(found: segment.Recognition) -> Found:
    return Found(found.pose, found.meshes, found.ball_scale, found.review)


def _row(case: CaseScore) -> ScoreRow:
    dice = {each.name: each.dice for each in case.objects}
    return ScoreRow(case.name, case.mean_dice, dice, case.result.review)


def _cohort(cases: Cases, objects: Sequence[str], progress: Progress) -> Cohort:
    if isinstance(cases, Path):
        return read_cohort(cases, objects, progress=progress)
    return Cohort(cases, objects, progress)


def _readable_cohort(cases: Cases, settings: TrainingSettings, progress: Progress) -> Cohort:
    """Choose the objects here, where any case's spelling of a name is understood."""
    cohort = _cohort(cases, settings.objects, progress)
    if cohort.errors:
        raise InputError(" ".join(cohort.errors))
    return cohort
