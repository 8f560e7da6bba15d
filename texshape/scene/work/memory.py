"""What is kept from one job for the next."""

import hashlib
import pickle
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, TypeVar

from texshape.progress import Progress

T = TypeVar("T")


class Memory:
    """The last result of each slow first step, such as recognition, and the band cache."""

    def __init__(self) -> None:
        self._kept: dict[Callable[..., Any], tuple[bytes, Any]] = {}

    def recall(self, step: Callable[..., T], *arguments: Any, **options: Any) -> T:
        """Call `step`, unless it was last called with equal `arguments`; `options` do not count."""
        digest = hashlib.sha256()
        pickle.dump(arguments, SimpleNamespace(write=digest.update), pickle.HIGHEST_PROTOCOL)
        key = digest.digest()
        if step not in self._kept or self._kept[step][0] != key:
            self._kept.pop(step, None)  # Free the old result before the new one is made.
            self._kept[step] = key, step(*arguments, **options)
        return self._kept[step][1]


Work = Callable[[Memory, Progress], Any]
"""A picklable call, usually a `functools.partial` of a function in this package."""
