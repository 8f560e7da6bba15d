"""A job is what a command does to each scan. `process` runs one on one scan."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, ClassVar, Protocol

from texshape.batch.console import Row
from texshape.batch.provenance import content_hash, provenance
from texshape.batch.records import Record
from texshape.imaging.files import names
from texshape.imaging.files.choice import Choice
from texshape.imaging.files.labels import write_labels
from texshape.imaging.files.layers import value_counts
from texshape.imaging.files.scans import read_scan, scan_files
from texshape.imaging.volume import Labels, Volume
from texshape.progress import Progress, span
from texshape.review import Review


@dataclass(frozen=True, eq=False)
class Product:
    """A job's result. `extras` maps further files or folders to the calls that write them."""

    labels: Labels
    review: Review
    rows: Sequence[Row]
    extras: Mapping[Path, Callable[[Path], None]] = field(default_factory=dict)

    def record(self, name: str, scan: Path, output: Path, made_by: str, seconds: float) -> Record:
        """Describe the written result."""
        extras = [path.absolute() for path in self.extras if path.exists()]
        files = [output.name, *(p.name if p.parent == output.parent else str(p) for p in extras)]
        return Record(name, str(scan), made_by, files, self.rows, self.review, seconds)


class Job(Protocol):
    """A picklable call of one pipeline with fixed settings."""

    command: ClassVar[str]
    bytes_per_voxel: ClassVar[int]
    """Peak memory for each voxel of the scan, which decides how many run at once."""

    @property
    def recipe(self) -> Mapping[str, Any]:
        """The settings, and the hashes of the model and other fixed inputs."""

    def run(self, volume: Volume, output: Path, progress: Progress, /) -> Product:
        """Segment a scan. Nothing is written; `output` is only to name extras after."""


def provenance_of(job: Job, scan: Path, choice: Choice) -> str:
    """Describe the result that `job` gives on this scan."""
    scan_hash = content_hash(scan_files(scan))
    return provenance(job.command, **job.recipe, **asdict(choice), input_sha256=scan_hash)


def process(
    job: Job, scan: Path, choice: Choice, output: Path, made_by: str, progress: Progress
) -> tuple[Volume, Product]:
    """Read, segment and write. The segmentation is written last, so it vouches for the extras."""
    progress(0.0, f"Reading {scan.name}")
    volume, found = read_scan(scan, choice)
    product = job.run(volume, output, span(progress, 0.05, 0.95))
    for path, write in product.extras.items():
        write(path)
    write_labels(product.labels, output, made_by)
    progress(1.0, f"Wrote {output.name}")
    return volume, replace(product, review=found + product.review)


def beside(output: Path, what: str) -> Path:
    """Name an extra after its segmentation: knee.seg.nrrd has knee.thickness."""
    return output.with_name(f"{names.stem(output)}.{what}")


def volume_rows(labels: Labels) -> list[Row]:
    """Measure each segment."""
    counts, millilitres = value_counts(labels.voxels), labels.grid.voxel_volume / 1000
    return [
        {"object": s.name, "value": s.value, "volume_ml": counts.get(s.value, 0) * millilitres}
        for s in labels.segments
    ]
