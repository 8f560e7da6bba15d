"""`texshape texture`."""

from argparse import Namespace
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

from texshape.batch.commands.scans import run_on_scans
from texshape.batch.console import Console
from texshape.batch.job import Product, volume_rows
from texshape.batch.provenance import input_hash, text_hash
from texshape.errors import InputError
from texshape.imaging.box import Box
from texshape.imaging.files import names
from texshape.imaging.files.labels import read_layers
from texshape.imaging.files.layers import merge_layers
from texshape.imaging.files.markups import read_box, read_training_boxes
from texshape.imaging.files.scans import read_scan
from texshape.imaging.files.tables import write_csv
from texshape.imaging.terminology import standard_term
from texshape.imaging.volume import Labels, Volume
from texshape.progress import Progress
from texshape.review import Review
from texshape.texture.bhattacharyya import BhattacharyyaSpace
from texshape.texture.classifier import Classifier, load_classifier, save_classifier
from texshape.texture.segment import segment_texture
from texshape.texture.settings import TextureSettings, check_class_count
from texshape.texture.training import TextureClass, Training


@dataclass(frozen=True, eq=False)
class TextureJob:
    """M-VTS, taught by boxes, painted layers, a number of classes or a classifier."""

    command: ClassVar[str] = "texture"
    bytes_per_voxel: ClassVar[int] = 32

    teacher: Training | tuple[Labels, ...] | int | Classifier
    settings: TextureSettings
    recipe: Mapping[str, Any]
    region: Box | None = None
    channels: tuple[Path, ...] = ()
    classifier_path: Path | None = None
    distances_path: Path | None = None

    def run(self, volume: Volume, _output: Path, progress: Progress) -> Product:
        """Segment one scan."""
        further = [read_scan(path) for path in self.channels]
        review = sum((found for _, found in further), Review())
        teacher = self.teacher
        if isinstance(teacher, tuple):
            painted, overlaps = merge_layers(teacher, volume.grid, "the training labels")
            teacher, review = Training(painted=painted), review + overlaps
        channels = [volume, *(channel for channel, _ in further)]
        result = segment_texture(
            channels, teacher, self.settings, region=self.region, progress=progress
        )
        extras: dict[Path, Callable[[Path], None]] = {}
        if self.classifier_path:
            extras[self.classifier_path] = partial(save_classifier, result.classifier)
        if self.distances_path:
            extras[self.distances_path] = partial(_write_distances, result.space, result.selected)
        return Product(result.labels, review + result.review, volume_rows(result.labels), extras)


def run(arguments: Namespace, console: Console) -> int:
    """Run the command."""
    settings = TextureSettings(
        method=arguments.method,
        filtered=not arguments.no_filter,
        order=arguments.order,
        bands=tuple(arguments.bands),
        level=arguments.level,
        refinement=arguments.refinement,
    )
    teacher = _teacher(arguments)
    if isinstance(teacher, Classifier):
        _check_unchanged(settings, teacher.settings)
    region = read_box(arguments.roi) if arguments.roi else None
    # A cluster's workers have working folders of their own.
    channels = tuple(path.absolute() for path in arguments.channel)
    asked = arguments.save_classifier, arguments.bhattacharyya
    extras = [path and path.absolute() for path in asked]
    recipe = {
        "settings": asdict(settings),
        "classes": arguments.classes,
        "model_sha256": input_hash(arguments.classifier),
        "training_sha256": input_hash(arguments.training),
        "taught": _taught(teacher),
        "roi_sha256": input_hash(arguments.roi),
        "channel_sha256": [input_hash(path) for path in arguments.channel],
        # A case is not up to date if its extras are now wanted elsewhere.
        "extras": [path and text_hash(str(path)) for path in extras],
    }
    job = TextureJob(teacher, settings, recipe, region, channels, *extras)
    inputs = [arguments.training, arguments.classifier, arguments.roi, *arguments.channel]
    alone = "channel", "save_classifier", "bhattacharyya"
    return run_on_scans(job, arguments, console, inputs, extras, alone)


def _teacher(arguments: Namespace) -> Training | tuple[Labels, ...] | int | Classifier:
    path = arguments.training
    if arguments.classifier:
        return load_classifier(arguments.classifier)
    if path is None:
        check_class_count(arguments.classes)
        return arguments.classes
    if names.ending(path) == names.MARKUPS:
        raise InputError(f"{path} is one box. Give the folder with the boxes of every class.")
    files = names.entries(path) if path.is_dir() else [path]
    has_boxes = any(names.ending(file) == names.MARKUPS for file in files)
    if not path.is_dir() or (names.volume_files(path) and not has_boxes):
        return read_layers(path)
    return Training(tuple(_box_class(*named) for named in read_training_boxes(path).items()))


def _taught(teacher: Training | tuple[Labels, ...] | int | Classifier) -> list[str]:
    """List the class of each box or mask, which its file's name gives and its hash does not."""
    if isinstance(teacher, tuple):
        return [segment.name for layer in teacher for segment in layer.segments]
    classes = teacher.classes if isinstance(teacher, Training) else ()
    return [kind.name for kind in classes for _ in kind.boxes]


def _box_class(name: str, boxes: list[Box]) -> TextureClass:
    term = standard_term(name)
    return TextureClass(name, tuple(boxes), *((term.colour, term.terminology) if term else ()))


def _check_unchanged(given: TextureSettings, saved: TextureSettings) -> None:
    """Refuse an option that a saved classifier would silently overrule."""
    unset = asdict(TextureSettings())
    for name, value in asdict(given).items():
        if name != "refinement" and value not in (unset[name], getattr(saved, name)):
            raise InputError(
                f"The classifier was trained with another '{name}' setting. "
                "Drop that option, or train again with it."
            )


def _write_distances(space: BhattacharyyaSpace, selected: tuple[str, ...], path: Path) -> None:
    pairs = [" / ".join(pair) for pair in space.pairs]
    rows = {
        name: {"measurement": name, "selected": name in selected, "marginal": float(marginal)}
        | dict(zip(pairs, distances.tolist(), strict=True))
        for name, marginal, distances in zip(
            space.measurements, space.measurement_marginal, space.distances, strict=True
        )
    }
    write_csv(path, [rows[name] for name in space.ranking()])
