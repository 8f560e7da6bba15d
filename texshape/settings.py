"""What every job's settings share. Settings modules import no numpy, so that start-up is quick."""

from enum import StrEnum

from texshape.errors import InputError


class Method(StrEnum):
    """Which preset of a pipeline runs."""

    DEFAULT = "default"
    PAPER = "paper"


def check_range(name: str, value: float | None, lowest: float, highest: float) -> None:
    """Refuse a setting outside its range. None means "derive it from the data" and passes."""
    if value is not None and not lowest <= value <= highest:
        raise InputError(f"{name} is {value:g}; give a value from {lowest:g} to {highest:g}.")
