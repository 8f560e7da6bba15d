"""Score a method on a cohort, by k-fold or leave-one-out cross-validation."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from texshape.anatomy.case import Case
from texshape.anatomy.model import AnatomyModel
from texshape.anatomy.preparation import scan_content
from texshape.anatomy.segment import AnatomyResult, segment_anatomy
from texshape.anatomy.settings import FEWEST_CASES, TrainingSettings
from texshape.anatomy.survey import outlines_by_name
from texshape.anatomy.train import train_model
from texshape.errors import InputError
from texshape.evaluation.metrics import ObjectScore, compare_labels
from texshape.imaging.grid import Array
from texshape.imaging.volume import Labels
from texshape.progress import Progress, silent, span
from texshape.shape.align import pose_scale, rotation_degrees
from texshape.shape.assembly import place_assembly


@dataclass(frozen=True)
class PoseError:
    """How far recognition was off: the centre, the orientation, and the size as a share."""

    translation_mm: float
    rotation_degrees: float
    scale: float


@dataclass(frozen=True, eq=False)
class CaseScore:
    """One held-out case. `seconds` is the time to segment it."""

    index: int
    name: str
    result: AnatomyResult
    objects: tuple[ObjectScore, ...]
    pose_error: PoseError
    seconds: float

    @property
    def mean_dice(self) -> float:
        """The mean over the objects that the reference has."""
        return float(np.mean([each.dice for each in self.objects]))


def fold_members(case_count: int, folds: int | None) -> list[list[int]]:
    """Put case i in fold i mod `folds`; None leaves one out at a time."""
    folds = case_count if folds is None else folds
    if not 2 <= folds <= case_count:
        raise InputError(f"{case_count} cases cannot make {folds} folds; give 2 to {case_count}.")
    members = [list(range(fold, case_count, folds)) for fold in range(folds)]
    if case_count - len(members[0]) < FEWEST_CASES:
        raise InputError(
            f"{folds} folds of {case_count} cases leave fewer than {FEWEST_CASES} to train on. "
            "Add cases, or use more folds."
        )
    return members


def cross_validate(
    cases: Sequence[Case],
    settings: TrainingSettings = TrainingSettings(),
    folds: int | None = None,
    progress: Progress = silent,
) -> list[CaseScore]:
    """Score every case with a model that has not seen it."""
    members = fold_members(len(cases), folds)
    scores: list[CaseScore] = []
    for fold, tested in enumerate(members):
        report = span(progress, fold / len(members), (fold + 1) / len(members))
        scores.extend(run_fold(cases, tested, settings, report))
    return sorted(scores, key=lambda score: score.index)


def run_fold(
    cases: Sequence[Case],
    tested: Sequence[int],
    settings: TrainingSettings,
    progress: Progress = silent,
) -> Iterator[CaseScore]:
    """Train on the other cases, then score each `tested` one that has any of the objects."""
    others = _Selection(cases, [index for index in range(len(cases)) if index not in tested])
    model = train_model(others, settings, span(progress, 0, 0.8)).model
    for done, index in enumerate(tested):
        case = cases[index]
        progress(0.8 + 0.2 * done / len(tested), f"Scoring {case.name}")
        if score := score_case(case, model, index, settings.objects):
            yield score


def score_case(
    case: Case, model: AnatomyModel, index: int = 0, objects: Sequence[str] = ()
) -> CaseScore | None:
    """Segment a case and score its `objects`, or all; None if it has none of them.

    An object that the model lacks counts as missed.
    """
    names = [segment.name for segment in model.segments]
    wanted = tuple(each for each in case.labels.segments if not objects or each.name in objects)
    reference = Labels(case.labels.voxels, case.labels.grid, wanted)
    found = outlines_by_name(reference, scan_content(case.volume).grid)
    if not found:
        return None
    start = time.perf_counter()
    result = segment_anatomy(case.volume, model)
    seconds = time.perf_counter() - start
    error = PoseError(np.nan, np.nan, np.nan)
    if any(name in found for name in names):
        true_pose = place_assembly(model.assembly, [found.get(name) for name in names]).pose
        error = PoseError(
            float(np.linalg.norm(result.centre - voxel_centroid(reference))),
            rotation_degrees(np.linalg.inv(true_pose) @ result.pose),
            abs(pose_scale(result.pose) / pose_scale(true_pose) - 1),
        )
    return CaseScore(
        index, case.name, result, compare_labels(result.labels, reference), error, seconds
    )


def voxel_centroid(labels: Labels) -> Array:
    """Return the centroid of all the segments' voxels together."""
    inside = np.isin(labels.voxels, [segment.value for segment in labels.segments])
    return labels.grid.to_world(np.argwhere(inside).mean(axis=0))


class _Selection(Sequence[Case]):
    """Some of a cohort's cases, still read only when asked for."""

    def __init__(self, cases: Sequence[Case], indices: Sequence[int]) -> None:
        self._cases, self._indices = cases, indices

    def __len__(self) -> int:
        return len(self._indices)

    def __getitem__(self, position: Any) -> Any:
        return self._cases[self._indices[position]]
