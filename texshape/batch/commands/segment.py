"""`texshape segment`."""

from argparse import Namespace
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, ClassVar

from texshape.anatomy.model import AnatomyModel, load_model
from texshape.anatomy.segment import AnatomyResult, delineate, recognise
from texshape.batch.commands.scans import run_on_scans
from texshape.batch.console import Console, Row
from texshape.batch.exports import write_shapes
from texshape.batch.job import Product, beside
from texshape.batch.provenance import input_hash
from texshape.delineation.marks import Mark
from texshape.errors import InputError
from texshape.imaging.files.markups import read_points
from texshape.imaging.volume import Volume
from texshape.progress import Progress, span


@dataclass(frozen=True, eq=False)
class SegmentJob:
    """Recognition and delineation. The model travels as its path, and each worker loads it once."""

    command: ClassVar[str] = "segment"
    bytes_per_voxel: ClassVar[int] = 10

    model: Path
    recipe: Mapping[str, Any]
    shapes: bool = False
    marks: tuple[Mark, ...] = ()

    def run(self, volume: Volume, output: Path, progress: Progress) -> Product:
        """Segment one scan."""
        model = _model(self.model, self.recipe["model_sha256"])
        recognition = recognise(volume, model, span(progress, 0, 0.3))
        result = delineate(recognition, model, None, self.marks, span(progress, 0.3, 1))
        extras = {beside(output, "shapes"): partial(write_shapes, result)} if self.shapes else {}
        return Product(result.labels, result.review, object_rows(result), extras)


def segment_job(model: Path, shapes: bool = False, marks: tuple[Mark, ...] = ()) -> SegmentJob:
    """Build the job for a model file, which is checked here, before any scan is read."""
    model, digest = Path(model).absolute(), input_hash(Path(model))
    recipe = {
        "settings": {"method": _model(model, digest).method},
        "model_sha256": digest,
        "marks": [[mark.name, mark.inside, mark.points.round(3).tolist()] for mark in marks],
        "shapes": shapes,
    }
    return SegmentJob(model, recipe, shapes, marks)


def object_rows(result: AnatomyResult) -> list[Row]:
    """Describe each object of a result."""
    return [
        {
            "object": found.segment.name,
            "value": found.segment.value,
            "volume_ml": float(found.volume_ml),
            "confidence": float(found.confidence),
            "flagged": found.review.needs_review,
        }
        for found in result.objects
    ]


def run(arguments: Namespace, console: Console) -> int:
    """Run the command."""
    given = [(name, path, True) for name, path in arguments.inside]
    given += [(name, path, False) for name, path in arguments.outside]
    marks = tuple(Mark(name, read_points(path), inside) for name, path, inside in given)
    job = segment_job(arguments.model, arguments.shapes, marks)
    inputs = [arguments.model, *(Path(path) for _, path, _ in given)]
    return run_on_scans(job, arguments, console, inputs, one_scan_only=["inside", "outside"])


@lru_cache(maxsize=1)
def _model(path: Path, digest: str | None) -> AnatomyModel:
    model = load_model(path)
    if input_hash(path) != digest:
        raise InputError(f"{path} changed while it was in use. Run the command again.")
    return model
