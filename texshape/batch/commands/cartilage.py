"""`texshape cartilage`."""

from argparse import Namespace
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

from texshape.batch.commands.scans import run_to_file
from texshape.batch.console import Console
from texshape.batch.exports import write_thickness_maps
from texshape.batch.job import Product, beside
from texshape.batch.provenance import input_hash
from texshape.cartilage.pipeline import CartilageResult, extract_cartilage
from texshape.cartilage.settings import CartilageSettings, Side
from texshape.cartilage.table import Measurement
from texshape.imaging.box import Box
from texshape.imaging.files.labels import read_layers
from texshape.imaging.files.layers import merge_layers, only_segments
from texshape.imaging.files.markups import read_box
from texshape.imaging.files.tables import write_csv
from texshape.imaging.volume import Labels, Volume
from texshape.progress import Progress
from texshape.review import Review
from texshape.settings import Method


@dataclass(frozen=True, eq=False)
class CartilageJob:
    """Cartilage from given bones."""

    command: ClassVar[str] = "cartilage"
    bytes_per_voxel: ClassVar[int] = 20

    bone: tuple[Labels, ...]
    roi: Box | None
    settings: CartilageSettings
    recipe: Mapping[str, Any]
    thickness: bool = False
    table: Path | None = None

    def run(self, volume: Volume, output: Path, progress: Progress) -> Product:
        """Extract and measure the plates of one knee."""
        bone, overlaps = merge_layers(self.bone, volume.grid, "the bone segmentation")
        result = extract_cartilage(volume, bone, self.roi, self.settings, progress)
        return measured(result, result.labels, overlaps, output, self.thickness, self.table)


def measured(
    result: CartilageResult,
    labels: Labels,
    earlier: Review,
    output: Path,
    thickness: bool,
    table: Path | None = None,
) -> Product:
    """Turn a result into `labels` with measurements, and the extras that were asked for."""
    rows = [measurement._asdict() for measurement in result.measurements]
    extras: dict[Path, Callable[[Path], None]] = {}
    if thickness:
        extras[beside(output, "thickness")] = partial(write_thickness_maps, result.thickness_maps)
    if table:
        extras[table] = partial(write_csv, rows=rows, columns=Measurement._fields)
    return Product(labels, earlier + result.review, rows, extras)


def run(arguments: Namespace, console: Console) -> int:
    """Run the command."""
    chosen = tuple(arguments.bone_segments)
    settings = CartilageSettings(
        Method(arguments.method),
        chosen,
        arguments.side and Side(arguments.side),
        arguments.threshold,
    )
    layers = read_layers(arguments.bone)
    roi = read_box(arguments.roi) if arguments.roi else None
    recipe = {
        "settings": asdict(settings),
        "bone_sha256": input_hash(arguments.bone),
        "roi_sha256": input_hash(arguments.roi),
    }
    bone = only_segments(layers, chosen) if chosen else layers
    job = CartilageJob(bone, roi, settings, recipe, arguments.thickness, arguments.table)
    inputs = arguments.bone, arguments.roi
    return run_to_file(job, arguments.image, arguments, console, inputs, [arguments.table])
