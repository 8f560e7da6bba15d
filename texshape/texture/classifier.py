"""A trained classifier and its file. It holds class statistics only: no voxels, names or paths."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from texshape.imaging.archive import load_archive, save_archive
from texshape.imaging.grid import Array
from texshape.imaging.volume import Segment
from texshape.texture.adaptation import PERCENTILES
from texshape.texture.appearance import Appearances
from texshape.texture.bhattacharyya import BhattacharyyaSpace
from texshape.texture.measurements import Measurement
from texshape.texture.settings import MOST_CLASSES, TextureSettings
from texshape.texture.subbands import Band

_KIND = "texture classifier"
_FORMAT_VERSION = 1


@dataclass(frozen=True)
class Sampling:
    """How the training scan was sampled, so that another scan can be measured alike.

    `slice_axis` is 0, 1 or 2 for axial, coronal or sagittal. The `spacing` of voxels and the size
    of the measured cells are in mm along slices, rows and columns.
    """

    channels: int
    slice_axis: int
    spacing: tuple[float, ...]
    cell_mm: tuple[float, ...]


@dataclass(frozen=True, eq=False)
class Classifier:
    """Everything that is needed to segment another scan without boxes.

    Attributes:
        segments: The classes.
        settings: What it was trained with.
        sampling: The training scan's voxels and cells.
        measurements: The selected measurements, the only ones that are computed.
        appearances: The classes' distributions in those measurements.
        shares: The part of the training scan that each class took.
        landmarks: Percentiles (rows) of the training scan's measurements.
        misfit: The training scan's own median distance from the nearest appearance.
        padding_class: The class whose boxes lay on padding, if any did.
        space: The Bhattacharyya space of the training.
        confusable: The pairs of classes that texture does not tell apart.

    """

    segments: tuple[Segment, ...]
    settings: TextureSettings
    sampling: Sampling
    measurements: tuple[Measurement, ...]
    appearances: Appearances
    shares: Array
    landmarks: Array
    misfit: float
    padding_class: int | None
    space: BhattacharyyaSpace
    confusable: tuple[tuple[str, str], ...]


def save_classifier(classifier: Classifier, path: Path | str) -> None:
    """Write the classifier as one file, whole or not at all."""
    header = {
        "segments": [asdict(segment) for segment in classifier.segments],
        "settings": asdict(classifier.settings),
        "sampling": asdict(classifier.sampling),
        "measurements": [asdict(item) for item in classifier.measurements],
        "misfit": classifier.misfit,
        "padding_class": classifier.padding_class,
        "confusable": classifier.confusable,
        "space": {"measurements": classifier.space.measurements, "pairs": classifier.space.pairs},
    }
    arrays = asdict(classifier.appearances)
    arrays |= {"shares": classifier.shares, "landmarks": classifier.landmarks}
    arrays["distances"] = classifier.space.distances
    save_archive(Path(path), _KIND, _FORMAT_VERSION, header, arrays)


def load_classifier(path: Path | str) -> Classifier:
    """Read a file that `save_classifier` wrote."""
    return load_archive(Path(path), _KIND, _FORMAT_VERSION, _build)


def _build(header: dict[str, Any], arrays: dict[str, Array]) -> Classifier:
    names, pairs = header["space"]["measurements"], header["space"]["pairs"]
    classifier = Classifier(
        segments=tuple(Segment(**_with_tuples(entry)) for entry in header["segments"]),
        settings=TextureSettings(**header["settings"]),
        sampling=Sampling(**_with_tuples(header["sampling"])),
        measurements=tuple(_measurement(**entry) for entry in header["measurements"]),
        appearances=Appearances(arrays["owners"], arrays["means"], arrays["covariances"]),
        shares=arrays["shares"],
        landmarks=arrays["landmarks"],
        confusable=tuple((one, other) for one, other in header["confusable"]),
        misfit=float(header["misfit"]),
        padding_class=header["padding_class"],
        space=BhattacharyyaSpace(tuple(names), tuple(map(tuple, pairs)), arrays["distances"]),
    )
    if not _is_consistent(classifier):
        raise ValueError("the parts do not fit each other")
    return classifier


def _measurement(name: str, channel: int, band: dict[str, Any] | None) -> Measurement:
    return Measurement(name, channel, Band(**_with_tuples(band)) if band else None)


def _with_tuples(entry: dict[str, Any]) -> dict[str, Any]:
    return {key: tuple(item) if isinstance(item, list) else item for key, item in entry.items()}


def _is_consistent(classifier: Classifier) -> bool:
    looks, sampling = classifier.appearances, classifier.sampling
    classes, size = range(len(classifier.segments)), len(classifier.measurements)
    bands = [item.band for item in classifier.measurements if item.band]
    lengths = np.array([sampling.spacing, sampling.cell_mm], dtype=float)
    return bool(
        2 <= len(classes) <= MOST_CLASSES
        and set(looks.owners.tolist()) == set(classes)
        and looks.means.shape == (len(looks.owners), size)
        and looks.covariances.shape == (len(looks.owners), size, size)
        and np.isfinite(looks.distances(np.zeros((1, size), dtype=np.float32))).all()
        and classifier.shares.shape == (len(classes),)
        and classifier.landmarks.shape == (len(PERCENTILES), size)
        and classifier.padding_class in (None, *classes)
        and sampling.slice_axis in range(3)
        and lengths.shape == (2, 3)
        and (lengths > 0).all()
        and all(item.channel in range(sampling.channels) for item in classifier.measurements)
        and all(len(band.centre) == 3 and len(band.step) == 3 for band in bands)
    )
