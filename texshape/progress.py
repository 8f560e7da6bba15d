"""The one callback that long calls take."""

from collections.abc import Callable

Progress = Callable[[float, str], None]
"""Called with the fraction done and the current step. It cancels by raising `CancelledError`."""


def silent(_fraction: float, _step: str) -> None:
    """Report nothing and never cancel."""


def span(progress: Progress, start: float, end: float) -> Progress:
    """Give a step the part of `progress` from `start` to `end`."""
    return lambda fraction, step: progress(start + (end - start) * fraction, step)
