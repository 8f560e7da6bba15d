"""What Slicer's Python really exposes, as listed in slicer_api.json."""

import functools
import json
from pathlib import Path
from typing import NamedTuple

_API = json.loads((Path(__file__).parent / "slicer_api.json").read_text(encoding="utf-8"))
QT = _API["qt"]
CLASSES = QT | _API["widgets"]
PYTHON = _API["python"]


class Members(NamedTuple):
    properties: dict
    methods: frozenset
    signals: frozenset
    constants: frozenset


@functools.cache
def members(class_name):
    """Return the members of a class with those of its bases."""
    if class_name not in CLASSES:
        return Members({}, frozenset(), frozenset(), frozenset())
    entry = CLASSES[class_name]
    base = members(entry["base"])
    callables = (entry.get(kind, ()) for kind in ("methods", "slots", "invokables", "decorators"))
    methods = {signature.partition("(")[0] for kind in callables for signature in kind}
    constants = set(entry.get("constants", ())).union(*entry.get("enums", {}).values())
    properties = base.properties | entry["properties"]
    if class_name == "QTimer":
        del properties["singleShot"]  # PythonQt's static function of that name hides it.
    return Members(
        properties,
        base.methods | methods,
        base.signals | set(entry["signals"]),
        base.constants | constants,
    )


@functools.cache
def listed_name(python_class):
    """Return the name of the nearest listed class among a class and its bases, or None."""
    return next((base.__name__ for base in python_class.__mro__ if base.__name__ in CLASSES), None)
