"""M-VTS from end to end: measure, select, classify high in the tree, refine on the way down."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from texshape.errors import InputError
from texshape.imaging.box import Box
from texshape.imaging.grid import Array
from texshape.imaging.orientation import restored
from texshape.imaging.volume import Labels, Segment, Volume, label_type
from texshape.numerics.mincut import require_maxflow
from texshape.progress import Progress, silent, span
from texshape.review import Review
from texshape.settings import Method, check_range
from texshape.texture import transfer
from texshape.texture.appearance import Appearances, fit_appearances, nearest_mean, thinned
from texshape.texture.cache import BandCache
from texshape.texture.classifier import Classifier, Sampling
from texshape.texture.context import Context, TopLevel
from texshape.texture.snap import snap
from texshape.texture.descent import NearestPrototype, descend
from texshape.texture.learning import Lesson, Seeds, cluster_cells
from texshape.texture.levels import measured_level, nearest_level, top_level
from texshape.texture.measurements import Filters, Measurement, is_published, list_measurements
from texshape.texture.octree import VOXEL, rescale
from texshape.texture.result import TextureResult
from texshape.texture.selection import confused_pairs
from texshape.texture.settings import MOST_CLASSES, MOST_LEVEL, Refinement, TextureSettings
from texshape.texture.training import Training, check_sizes, place
from texshape.texture.workspace import Source, Workspace

_DEFAULTS = TextureSettings()


def segment_texture(
    channels: Volume | Sequence[Volume],
    training: Training | int | Classifier,
    settings: TextureSettings = _DEFAULTS,
    *,
    region: Box | None = None,
    cache: BandCache | None = None,
    progress: Progress = silent,
) -> TextureResult:
    """Segment a scan by texture (Reyes-Aldasoro and Bhalerao, IEEE TMI 26(1), 2007).

    Args:
        channels: The scan, or several registered scans. The result is on the first one's grid.
        training: Boxes or painted segments, a number of classes to find, or a saved classifier.
        settings: With a saved classifier, only `refinement` is taken from here.
        region: Voxels outside it stay unlabelled.
        cache: Pass the same one again to reuse the bands.
        progress: Called often; it may cancel.

    """
    volumes = _listed(channels)
    if isinstance(training, Classifier):
        refinement = settings.refinement or training.settings.refinement
        settings = replace(training.settings, refinement=refinement)
    if settings.method is Method.DEFAULT or settings.refinement is Refinement.MRF:
        require_maxflow()
    progress(0, "Preparing the scan")
    if isinstance(training, Classifier):
        source = Source(volumes, training.sampling.slice_axis, cache)
        result = _apply(source, training, settings, region, progress)
    else:
        result = _train(Source(volumes, None, cache), training, settings, region, progress)
    progress(1, "Done")
    return result


def measurement_volume(
    channels: Volume | Sequence[Volume],
    name: str,
    settings: TextureSettings = _DEFAULTS,
    *,
    cache: BandCache | None = None,
) -> Volume:
    """Return one measurement, such as "S22", on the scan's grid, in ranges of its grey levels."""
    source = Source(_listed(channels), None, cache)
    work = Workspace.over(source, settings, keep_padding=True)
    known = list_measurements(work.tree, len(source.channels), MOST_LEVEL, settings)
    items = [item for item in known if item.name == name]
    if not items:
        raise InputError(f"There is no measurement '{name}' with these settings.")
    samples = Filters(work.scan, items, tapered=not is_published(settings)).samples(items[0])
    voxels = rescale(*samples, VOXEL, work.tree.grid.shape).copy()
    return restored(Volume(voxels, work.tree.grid, name), source.input_grid)


def _listed(channels: Volume | Sequence[Volume]) -> list[Volume]:
    volumes = [channels] if isinstance(channels, Volume) else list(channels)
    if not volumes:
        raise InputError("There is no scan to segment. Give at least one channel.")
    return volumes


def _train(
    source: Source,
    training: Training | int,
    settings: TextureSettings,
    region: Box | None,
    progress: Progress,
) -> TextureResult:
    name = source.first.name
    if isinstance(training, Training):
        segments, patches = place(training, source.first)
    else:
        check_range("The number of classes", training, 2, MOST_CLASSES)
        segments, patches = (
            tuple(Segment.plain(k + 1, f"class {k + 1}") for k in range(training)),
            [],
        )
    padding_class = source.padding_class(patches)
    work = Workspace.over(source, settings, region, patches, keep_padding=padding_class is not None)
    if work.scan.is_blank:
        raise InputError(f"{name} is blank: all its voxels are alike. Check the file.")
    patches = [patch.within(work.window) for patch in patches]
    check_sizes(patches, name)
    top = top_level(work.tree, settings, patches)
    level = measured_level(work.tree, top)
    cells = work.tree.cells(level)
    items = list_measurements(work.tree, len(source.channels), level, settings)
    values = work.measured(items, level, span(progress, 0.05, 0.5))
    filled = np.flatnonzero(work.filled(level))
    seeds: Seeds = [(p.index, p.cells(work.tree.factors(level), cells.shape)) for p in patches]
    if not seeds:
        seeds = cluster_cells(values, filled, len(segments), values.std(axis=0), name)
    lesson = Lesson.from_seeds(segments, items, values, seeds)
    columns = lesson.select(settings)
    items, features = tuple(items[column] for column in columns), values[:, columns]
    labels = None
    if settings.method is Method.DEFAULT:
        context = Context(work, level, features)
        looks = fit_appearances([(index, features[thinned(group)]) for index, group in seeds])
        labels = context.classify(looks, seeds, span(progress, 0.5, 0.7), fixed=bool(patches))
        looks = context.learn(labels.labels, seeds)
    else:
        looks = nearest_mean(lesson.samples, lesson.deviations).keeping(columns)
    classes = _voxel_classes(
        work, items, looks, labels if top == level else None, top, span(progress, 0.7, 1)
    )
    spacing, cell_mm = (tuple(grid.spacing.tolist()) for grid in (work.tree.grid, cells))
    classifier = Classifier(
        segments,
        settings,
        Sampling(len(source.channels), source.slice_axis, spacing, cell_mm),
        items,
        looks,
        _shares(classes, len(segments)),
        transfer.misfit(looks, features[filled]),
        padding_class,
        lesson.space,
    )
    pairs = confused_pairs([(index, features[group]) for index, group in seeds])
    confusable = tuple((segments[a].name, segments[b].name) for a, b in pairs)
    warnings = tuple(
        f"'{one}' and '{other}' cannot be told apart by texture. Check their boundary, add boxes "
        "where it is wrong, or merge the two classes."
        for one, other in confusable
    )
    return TextureResult(
        work.labels(classes, segments), Review(warnings=warnings), classifier, confusable, lesson
    )


def _apply(
    source: Source,
    classifier: Classifier,
    settings: TextureSettings,
    region: Box | None,
    progress: Progress,
) -> TextureResult:
    name, segments = source.first.name, classifier.segments
    if len(source.channels) != classifier.sampling.channels:
        raise InputError(
            f"The classifier was trained on {classifier.sampling.channels} channels, but {name} "
            f"has {len(source.channels)}. Give the same channels in the same order."
        )
    work = Workspace.over(
        source, settings, region, keep_padding=classifier.padding_class is not None
    )
    if work.scan.is_blank:
        empty = np.zeros(source.input_grid.shape, dtype=label_type(segments))
        review = Review((f"{name} is blank: all its voxels are alike.",))
        return TextureResult(Labels(empty, source.input_grid, segments), review, classifier)
    columns, items = transfer.measurable(classifier, work.tree.grid, name)
    level = nearest_level(work.tree, classifier.sampling.cell_mm)
    features = work.measured(items, level, span(progress, 0.05, 0.5))
    samples = features[work.filled(level).ravel()]
    looks = classifier.appearances.keeping(columns)
    classes = _voxel_classes(work, items, looks, None, level, span(progress, 0.7, 1))
    shares = _shares(classes, len(segments))
    review = transfer.suitability(classifier, transfer.misfit(looks, samples), shares, name)
    return TextureResult(work.labels(classes, segments), review, classifier)


def _voxel_classes(
    work: Workspace,
    items: tuple[Measurement, ...],
    looks: Appearances,
    labels: Array | None,
    top: int,
    progress: Progress,
) -> Array:
    refinement = work.settings.refinement or Refinement.BUTTERFLY
    if labels is not None and work.settings.refinement is None:
        return snap(work, labels, top, progress)
    labels = labels and labels.labels
    prototypes = NearestPrototype(work, items, looks, span(progress, 0, 0.2))
    if labels is None:
        labels = prototypes.classify(top, span(progress, 0.2, 0.3))
    refiners = {
        Refinement.BUTTERFLY: prototypes.butterflies,
        Refinement.MRF: prototypes.random_field,
    }
    return descend(work.tree, labels, top, refiners.get(refinement), span(progress, 0.3, 1))


def _shares(classes: Array, count: int) -> Array:
    sample = classes[:, ::4, ::4]
    return np.bincount(sample.ravel(), minlength=count) / sample.size
