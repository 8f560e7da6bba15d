"""Cartilage extraction, with all that precedes the threshold kept from one run to the next."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from texshape.cartilage import pipeline
from texshape.cartilage.names import Bone
from texshape.cartilage.pipeline import CartilageResult, PreparedCartilage
from texshape.cartilage.settings import CartilageSettings
from texshape.imaging.box import Box
from texshape.imaging.files.layers import merge_layers, only_segments
from texshape.imaging.volume import Labels, Volume
from texshape.progress import Progress, span
from texshape.review import Review
from texshape.scene.work.memory import Memory


class Knee(NamedTuple):
    """What every cartilage job is given."""

    volume: Volume
    bone_layers: Sequence[Labels]
    roi: Box | None
    settings: CartilageSettings


class Preview(NamedTuple):
    """The cartilage at threshold t is `scores.voxels >= t`."""

    scores: Volume
    threshold: float
    threshold_range: tuple[float, float]


def propose_roi(knee: Knee, _memory: Memory, progress: Progress) -> Box:
    """Return a box round the joint."""
    progress(0, "Finding the joint")
    return pipeline.propose_roi(knee.volume, _bones(knee)[0], knee.settings)


def preview(knee: Knee, memory: Memory, progress: Progress) -> Preview:
    """Do the work that does not depend on the threshold."""
    prepared, _ = _prepared(knee, memory, progress)
    return Preview(prepared.preview, prepared.threshold, prepared.threshold_range)


def extract(knee: Knee, memory: Memory, progress: Progress) -> CartilageResult:
    """Segment and measure the plates."""
    prepared, overlaps = _prepared(knee, memory, span(progress, 0, 0.75))
    result = pipeline.finish_cartilage(prepared, knee.settings, span(progress, 0.75, 1))
    return replace(result, review=overlaps + result.review)


def measure(
    knee: Knee, layers: Sequence[Labels], memory: Memory, progress: Progress
) -> CartilageResult:
    """Measure the plates among `layers`."""
    prepared, overlaps = _prepared(knee, memory, span(progress, 0, 0.75))
    names = {segment.name for layer in layers for segment in layer.segments}
    plates = only_segments(layers, names & {bone.plate.name for bone in Bone})
    drawn, clashes = merge_layers(plates, knee.volume.grid, "the cartilage segmentation")
    result = pipeline.measure_cartilage(prepared, drawn, knee.settings, span(progress, 0.75, 1))
    return replace(result, review=overlaps + clashes + result.review)


def _prepared(knee: Knee, memory: Memory, progress: Progress) -> tuple[PreparedCartilage, Review]:
    before_threshold = knee._replace(settings=replace(knee.settings, side=None, threshold=None))
    return memory.recall(_prepare, before_threshold, progress=progress)


def _prepare(knee: Knee, progress: Progress) -> tuple[PreparedCartilage, Review]:
    bones, overlaps = _bones(knee)
    prepared = pipeline.prepare_cartilage(knee.volume, bones, knee.roi, knee.settings, progress)
    return prepared, overlaps


def _bones(knee: Knee) -> tuple[Labels, Review]:
    layers, names = knee.bone_layers, knee.settings.bone_segments
    chosen = only_segments(layers, names) if names else layers
    return merge_layers(chosen, knee.volume.grid, "the bone segmentation")
