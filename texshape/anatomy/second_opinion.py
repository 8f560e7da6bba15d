"""Let the assembly overrule recognition's votes where they led to a doubtful object."""

from collections.abc import Sequence
from dataclasses import replace

from texshape.anatomy.confidence import Findings, is_imagined, judge_object
from texshape.anatomy.findings import measure
from texshape.anatomy.model import AnatomyModel
from texshape.anatomy.recognise import Recognition
from texshape.delineation.igcasm import Round, rounds
from texshape.delineation.marks import Mark
from texshape.progress import Progress

# A confidence below this earns a second opinion, which must be clearly sounder to be taken.
_DOUBTFUL = 0.7
_CLEARLY_SOUNDER = 0.02
# Each retry costs about as much as a round on all objects.
_MOST_RETRIES = 3
# A mean shape starts further from the truth than a voted one, so it gets more wide rounds.
_WIDE_ROUNDS = (1.0, 1.0, 1.0)


def with_second_opinions(
    model: AnatomyModel,
    recognition: Recognition,
    state: Round,
    marks: Sequence[Sequence[Mark]],
    progress: Progress,
) -> tuple[Round, list[Findings | None]]:
    """Delineate doubtful objects again from their mean shapes, and keep the sounder result."""
    findings = [measure(model, recognition, state, index) for index in range(len(marks))]
    if (
        not model.delineator.uses_shapes
        or not recognition.ballot
        or recognition.review.needs_review
    ):
        return state, findings
    ranked = sorted(
        (judge_object("", each)[0], k, each)
        for k, each in enumerate(findings)
        if each and not marks[k]
    )
    delineator = replace(model.delineator, schedule=_WIDE_ROUNDS + model.delineator.schedule)
    for done, (confidence, index, first) in enumerate(ranked[:_MOST_RETRIES]):
        if confidence > _DOUBTFUL:
            break
        meshes = list(state.meshes)
        meshes[index] = model.assembly.shapes[index].mean.moved(recognition.pose)
        start = retried = replace(state, meshes=tuple(meshes))
        for latest in rounds(
            delineator, model.assembly, recognition.pose, start, marks, only=index
        ):
            progress(done / _MOST_RETRIES, "Checking a doubtful object")
            retried = latest
        second = measure(model, recognition, retried, index, overruled=True)
        if second and _soundness(second) > _soundness(first) + _CLEARLY_SOUNDER:
            state, findings[index] = retried, second
    return state, findings


def without_imagined(
    recognition: Recognition,
    state: Round,
    findings: Sequence[Findings | None],
    marks: Sequence[Sequence[Mark]],
) -> Round:
    """Empty the objects that stray votes conjured up. What the user placed or marked stays."""
    odds = list(state.odds)
    for index, voted in enumerate(recognition.found.outlines):
        if voted and not marks[index] and (own := findings[index]) and is_imagined(own):
            odds[index] = None
    return replace(state, odds=tuple(odds))


def _soundness(findings: Findings) -> float:
    """Score a result by itself, without the votes: a clear boundary, and a usual shape."""
    _, shape_fit, certainty = findings.overlaps
    _, size, place = findings.surprise
    return float(shape_fit + certainty - 0.002 * (size**2 + place**2))
