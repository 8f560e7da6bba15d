"""Nested dataclasses as a JSON tree and named arrays, and back."""

from collections.abc import Mapping, Sequence
from dataclasses import fields, is_dataclass
from enum import Enum
from typing import Any

import numpy as np

from texshape.imaging.grid import Array


def pack(record: object) -> tuple[Any, dict[str, Array]]:
    """Split a record into a JSON tree and the arrays that it names."""
    arrays: dict[str, Array] = {}

    def packed(value: object, path: str) -> Any:
        if isinstance(value, np.ndarray):
            arrays[path] = value
            return {"array": path}
        if isinstance(value, Enum):
            return {"type": type(value).__name__, "value": value.value}
        if is_dataclass(value):
            parts = {
                f.name: packed(getattr(value, f.name), f"{path}.{f.name}") for f in fields(value)
            }
            return {"type": type(value).__name__, **parts}
        if isinstance(value, tuple):
            return [packed(each, f"{path}.{index}") for index, each in enumerate(value)]
        return value.item() if isinstance(value, np.generic) else value

    return packed(record, "model"), arrays


def unpack(tree: Any, arrays: Mapping[str, Array], types: Sequence[type]) -> Any:
    """Undo `pack`. Nothing is built but the listed `types`."""
    if isinstance(tree, list):
        return tuple(unpack(each, arrays, types) for each in tree)
    if not isinstance(tree, dict):
        return tree
    if "type" not in tree:
        return arrays[tree["array"]]
    kind = {each.__name__: each for each in types}[tree["type"]]
    return kind(
        **{name: unpack(part, arrays, types) for name, part in tree.items() if name != "type"}
    )
