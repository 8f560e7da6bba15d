"""CSV files in which users' text stays text."""

import csv
import io
import math
from collections.abc import Mapping, Sequence
from pathlib import Path

from texshape.imaging.files.text import write_text

_FORMULA_STARTS = ("=", "+", "-", "@")


def as_text(cell: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    risky = cell.lstrip().startswith(_FORMULA_STARTS) or cell.startswith(("\t", "\r"))
    return f"'{cell}" if risky else cell


def write_csv(
    path: Path | str, rows: Sequence[Mapping[str, object]], columns: Sequence[str] = ()
) -> None:
    """Write rows under `columns`, or else all of theirs. What is missing or NaN is left empty."""
    columns = columns or list(dict.fromkeys(column for row in rows for column in row))
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(map(as_text, columns))
    writer.writerows([_cell(row.get(column)) for column in columns] for row in rows)
    # Excel needs the byte-order mark to read accents, and plain ASCII is better off without it.
    write_text(Path(path), text.getvalue(), "ascii" if text.getvalue().isascii() else "utf-8-sig")


def _cell(value: object) -> object:
    if isinstance(value, str):
        return as_text(value)
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return f"{value:.6g}" if math.isfinite(value) else None
    return value
