"""M-VTS from end to end: measure, select, classify high in the tree, refine on the way down."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from texshape.errors import InputError
from texshape.imaging.box import Box
from texshape.imaging.orientation import restored
from texshape.imaging.volume import Volume
from texshape.numerics.blas import one_blas_thread
from texshape.numerics.mincut import require_maxflow
from texshape.progress import Progress, silent
from texshape.settings import Method
from texshape.texture.cache import BandCache
from texshape.texture.classifier import Classifier
from texshape.texture.measurements import Filters, is_published, list_measurements
from texshape.texture.octree import VOXEL, rescale
from texshape.texture.result import TextureResult
from texshape.texture.settings import MOST_LEVEL, Refinement, TextureSettings
from texshape.texture.teach import teach
from texshape.texture.training import Training
from texshape.texture.transfer import transfer
from texshape.texture.workspace import Source, Workspace

_DEFAULTS = TextureSettings()


@one_blas_thread()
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
        result = transfer(source, training, settings, region, progress)
    else:
        result = teach(Source(volumes, None, cache), training, settings, region, progress)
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
