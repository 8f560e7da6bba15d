"""Holds numpy's linear algebra to one thread while a pipeline runs.

Our matrices are too small for more: extra threads double the CPU time and save none. They also
change the rounding, so that a trained model would depend on the number of cores.
threadpoolctl does this for any library, but Slicer does not bundle it.
"""

import ctypes
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import numpy as np

_LOCK = threading.Lock()
# The thread count to go back to, once for each call that is running.
_earlier: list[int] = []


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Limit the OpenBLAS in numpy's wheels. Calls may nest, and overlap across threads."""
    library = _openblas()
    if library is None:
        yield
        return
    with _LOCK:
        _earlier.append(library.scipy_openblas_get_num_threads64_())
        library.scipy_openblas_set_num_threads64_(1)
    try:
        yield
    finally:
        with _LOCK:
            library.scipy_openblas_set_num_threads64_(_earlier.pop())


@cache
def _openblas() -> ctypes.CDLL | None:
    site = Path(np.__file__).parent.parent
    for folder in ("numpy.libs", "numpy/.dylibs"):
        for path in (site / folder).glob("libscipy_openblas64_*"):
            return ctypes.CDLL(str(path))
    return None
