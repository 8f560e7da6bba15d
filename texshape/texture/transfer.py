"""Segmenting with a saved classifier: fitting it to the scan, and judging whether it suits it."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from texshape.errors import InputError
from texshape.imaging.box import Box
from texshape.imaging.grid import Array, Grid
from texshape.imaging.volume import Labels, label_type
from texshape.progress import Progress, span
from texshape.review import Review
from texshape.settings import Method
from texshape.texture.adaptation import adapted, settled
from texshape.texture.appearance import misfit
from texshape.texture.classifier import Classifier
from texshape.texture.levels import nearest_level
from texshape.texture.measurements import Measurement
from texshape.texture.result import TextureResult
from texshape.texture.settings import MOST_ORDER, TextureSettings
from texshape.texture.stages import Stages
from texshape.texture.workspace import Source, Workspace

_NYQUIST = 0.5
# The step of the highest order. Longer waves would need more padding than scan.
_LONGEST_STEP = 2**MOST_ORDER
# A scan is unlike the training scan when its cells lie this many times as far from the classes,
_MOST_MISFIT = 2.0
# or when a class that takes over 1% shrinks or grows by this factor.
_NOTABLE_SHARE, _MOST_SHARE_CHANGE = 0.01, 4.0


def transfer(
    source: Source,
    classifier: Classifier,
    settings: TextureSettings,
    region: Box | None,
    progress: Progress,
) -> TextureResult:
    """Compute only the classifier's own bands, then classify and refine."""
    name, segments = source.first.name, classifier.segments
    if len(source.channels) != classifier.sampling.channels:
        raise InputError(
            f"The classifier has {classifier.sampling.channels} channel(s), but {name} has "
            f"{len(source.channels)}. Give the same channels, in the same order."
        )
    keep_padding = classifier.padding_class is not None
    work = Workspace.over(source, settings, region, keep_padding=keep_padding)
    kept = _measurable(classifier, work.tree.grid)
    reasons = _unfit(work, len(kept), len(classifier.measurements))
    if work.scan.is_blank or not kept:
        empty = np.zeros(source.input_grid.shape, dtype=label_type(segments))
        return TextureResult(
            Labels(empty, source.input_grid, segments), Review(reasons), classifier
        )
    items, level = tuple(kept.values()), nearest_level(work.tree, classifier.sampling.cell_mm)
    features = work.measured(items, level, span(progress, 0.05, 0.55))
    stages = Stages(work, items, features, level, min(level, settings.level or level))
    looks, samples = classifier.appearances.keeping(list(kept)), stages.samples()
    adapting = settings.method is Method.DEFAULT
    if adapting:
        energies = np.array([item.is_energy for item in items])
        looks = adapted(looks, classifier.landmarks[:, list(kept)], energies, samples)
    start = settled(looks, samples) if adapting else looks
    classes, _ = stages.run(start, (), span(progress, 0.55, 0.98))
    if misfit(looks, samples) > _MOST_MISFIT * classifier.misfit:
        reasons += (
            (
                f"The textures of {name} are unlike those that the classifier was trained on. "
                "Check that it is the same sequence and body part, or train with boxes on it."
            ),
        )
    reasons += tuple(
        f"The classifier cannot tell '{one}' from '{other}' by texture alone. Train with boxes on "
        f"{name} instead."
        for one, other in classifier.confusable
    )
    if region is None:
        reasons += _odd_shares(classifier, stages.shares(classes, len(segments)), name)
    return TextureResult(work.labels(classes, segments), Review(reasons), classifier)


def _measurable(classifier: Classifier, grid: Grid) -> dict[int, Measurement]:
    """Return, by column, the measurements that `grid` can give, with bands in its own voxels."""
    ratios = grid.spacing / classifier.sampling.spacing
    limits = np.where(np.array(grid.shape) > 1, _NYQUIST, 0)
    kept = {}
    for column, item in enumerate(classifier.measurements):
        band = item.band and item.band.stretched(ratios)
        if band is None or (
            (np.abs(band.centre) <= limits).all() and max(band.step) <= _LONGEST_STEP
        ):
            kept[column] = replace(item, band=band)
    return kept


def _unfit(work: Workspace, measurable: int, wanted: int) -> tuple[str, ...]:
    name = work.source.first.name
    if work.scan.is_blank:
        return (f"{name} is blank: all its voxels are alike.",)
    if measurable < wanted:
        return (
            (
                f"The voxels of {name} are too coarse or too fine for {wanted - measurable} of the "
                f"classifier's {wanted} measurements. Train a classifier on a scan like it."
            ),
        )
    return ()


def _odd_shares(classifier: Classifier, shares: Array, name: str) -> tuple[str, ...]:
    return tuple(
        f"'{segment.name}' takes {share:.0%} of {name}, but took {usual:.0%} of the scan that the "
        "classifier was trained on."
        for segment, share, usual in zip(
            classifier.segments, shares, classifier.shares, strict=True
        )
        if max(share, usual) > max(_NOTABLE_SHARE, _MOST_SHARE_CHANGE * min(share, usual))
    )
