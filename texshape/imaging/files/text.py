"""JSON in, and text out."""

import json
from pathlib import Path
from typing import Any

from texshape.errors import InputError
from texshape.imaging.atomic import atomic_path


def read_json(path: Path) -> Any:
    """Read a JSON file. A message gives the line of any mistake."""
    try:
        return json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON: {error}. Correct or save it again.") from error


def write_text(path: Path, text: str, encoding: str = "utf-8") -> None:
    """Write a file whole or not at all, with its line endings as they are."""
    with atomic_path(path) as partial:
        partial.write_bytes(text.encode(encoding, "replace"))
