"""What each case holds and what is wrong with it, before any training."""

from dataclasses import dataclass

from texshape.anatomy.inspection import inspect_labels
from texshape.batch.cohort.cases import Cohort
from texshape.errors import InputError
from texshape.progress import Progress, silent


@dataclass(frozen=True)
class CaseSurvey:
    """A row of the table. A case that is not `usable` has its error as its one problem."""

    name: str
    objects: tuple[str, ...]
    missing: tuple[str, ...]
    problems: tuple[str, ...]
    usable: bool


def survey(cohort: Cohort, progress: Progress = silent) -> list[CaseSurvey]:
    """Read every case once."""
    rows = []
    for index, name in enumerate(cohort.names):
        progress(index / len(cohort), f"Checking {name}")
        rows.append(_survey_case(cohort, index))
    return rows


def _survey_case(cohort: Cohort, index: int) -> CaseSurvey:
    try:
        case, review = cohort.read(index)
    except InputError as error:
        return CaseSurvey(cohort.names[index], (), (), (str(error),), usable=False)
    found = inspect_labels(case.labels)
    missing = tuple(segment.name for segment in cohort.segments if segment.name not in found)
    flaws = tuple(f"{name}: {problem}" for name, problems in found.items() for problem in problems)
    problems = review.reasons + review.warnings + flaws
    return CaseSurvey(case.name, tuple(found), missing, problems, usable=True)
