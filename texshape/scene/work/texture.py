"""Texture segmentation, with the bands kept from one run to the next."""

from collections.abc import Sequence
from dataclasses import replace

from texshape.imaging.box import Box
from texshape.imaging.files.layers import merge_layers
from texshape.imaging.volume import Labels, Volume
from texshape.progress import Progress
from texshape.review import Review
from texshape.scene.work.memory import Memory
from texshape.texture.cache import BandCache
from texshape.texture.classifier import Classifier
from texshape.texture.segment import TextureResult, measurement_volume, segment_texture
from texshape.texture.settings import TextureSettings
from texshape.texture.training import Training


def segment(
    channels: Sequence[Volume],
    teacher: Training | int | Classifier,
    painted: Sequence[Labels],
    settings: TextureSettings,
    region: Box | None,
    memory: Memory,
    progress: Progress,
) -> TextureResult:
    """Segment a scan. The `painted` layers join the boxes of a `Training`."""
    overlaps = Review()
    if painted and isinstance(teacher, Training):
        labels, overlaps = merge_layers(painted, channels[0].grid, "the painted segments")
        teacher = replace(teacher, painted=labels)
    cache = memory.recall(BandCache)
    result = segment_texture(
        channels, teacher, settings, region=region, cache=cache, progress=progress
    )
    return replace(result, review=overlaps + result.review)


def band(
    channels: Sequence[Volume],
    name: str,
    settings: TextureSettings,
    memory: Memory,
    progress: Progress,
) -> Volume:
    """Return one band on the scan's grid."""
    progress(0, f"Computing {name}")
    return measurement_volume(channels, name, settings, cache=memory.recall(BandCache))


def inclusion_errors(result: TextureResult, _memory: Memory, progress: Progress) -> Sequence[float]:
    """Return the training error as bands are included, best first."""
    progress(0, "Including the bands one by one")
    return result.inclusion_errors()
