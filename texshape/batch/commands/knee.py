"""`texshape knee`."""

from argparse import Namespace
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from texshape.batch.commands.cartilage import measured
from texshape.batch.commands.scans import run_on_scans
from texshape.batch.commands.texture import TextureJob
from texshape.batch.console import Console
from texshape.batch.job import Product
from texshape.batch.provenance import input_hash
from texshape.cartilage.names import bone_segments
from texshape.cartilage.pipeline import extract_cartilage
from texshape.cartilage.settings import CartilageSettings, Side
from texshape.imaging.box import Box
from texshape.imaging.files.markups import read_box
from texshape.imaging.grid import Grid
from texshape.imaging.volume import Labels, Volume
from texshape.progress import Progress, span
from texshape.texture.classifier import Classifier, load_classifier
from texshape.texture.segment import segment_texture


@dataclass(frozen=True, eq=False)
class KneeJob:
    """A saved classifier, then cartilage from the bone that it finds."""

    command: ClassVar[str] = "knee"
    bytes_per_voxel: ClassVar[int] = TextureJob.bytes_per_voxel

    classifier: Classifier
    roi: Box | None
    settings: CartilageSettings
    recipe: Mapping[str, Any]
    thickness: bool = False

    def run(self, volume: Volume, output: Path, progress: Progress) -> Product:
        """Segment and measure one knee."""
        classes = segment_texture(volume, self.classifier, progress=span(progress, 0, 0.6))
        rest = span(progress, 0.6, 1)
        result = extract_cartilage(volume, classes.labels, self.roi, self.settings, rest)
        return measured(result, result.knee, classes.review, output, self.thickness)


def run(arguments: Namespace, console: Console) -> int:
    """Run the command."""
    classifier = load_classifier(arguments.classifier)
    side = arguments.side and Side(arguments.side)
    settings = CartilageSettings(classifier.settings.method, tuple(arguments.bone_segments), side)
    # A classifier that has no bone would fail every case, each after its texture was segmented.
    grid = Grid.axial((1, 1, 1))
    no_voxels = Labels(np.zeros(grid.shape, np.uint8), grid, classifier.segments)
    bone_segments(no_voxels, settings.bone_segments)
    roi = read_box(arguments.roi) if arguments.roi else None
    recipe = {
        "settings": asdict(settings),
        "model_sha256": input_hash(arguments.classifier),
        "roi_sha256": input_hash(arguments.roi),
        "thickness": arguments.thickness,
    }
    job = KneeJob(classifier, roi, settings, recipe, arguments.thickness)
    inputs = arguments.classifier, arguments.roi
    return run_on_scans(job, arguments, console, inputs, one_scan_only=["roi"])
