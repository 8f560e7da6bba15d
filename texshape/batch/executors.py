"""Where cases run: on this machine's cores within its memory, or on a Dask cluster."""

import os
from collections.abc import Iterable, Iterator
from concurrent.futures import Executor
from contextlib import contextmanager, suppress
from pathlib import Path

from texshape.batch.pool import WorkerPool
from texshape.errors import InputError, MissingPackageError
from texshape.imaging.files.limits import MOST_VOXELS, available_memory
from texshape.imaging.files.scans import scan_voxels

# An interpreter with numpy, SimpleITK, VTK and a model loaded.
IDLE_WORKER_BYTES = 400_000_000
_CONNECT_SECONDS = 15


def cores() -> int:
    """Count the cores that this process may use, which a cluster job limits."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def worker_count(most: int | None, tasks: int, bytes_each: int) -> int:
    """Return how many tasks can run at once."""
    fit = available_memory() // (IDLE_WORKER_BYTES + bytes_each)
    return max(1, min(most or tasks, tasks, cores(), fit))


def largest_scan(scans: Iterable[Path]) -> int:
    """Return the most voxels among the scans that will not be refused."""
    sizes = [0]
    for scan in scans:
        with suppress(InputError):
            sizes.append(scan_voxels(scan))
    return max(size for size in sizes if size <= MOST_VOXELS)


@contextmanager
def open_executor(workers: int, scheduler: str | None = None) -> Iterator[Executor]:
    """Yield an executor on the Dask `scheduler`, or else on local workers that share the cores."""
    if scheduler is None:
        with WorkerPool(workers, max(1, cores() // workers)) as pool:
            yield pool
        return
    try:
        from distributed import Client
    except ImportError as error:
        raise MissingPackageError(
            '--scheduler needs Dask. Install it with: pip install "dask[distributed]"'
        ) from error
    try:
        client = Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {scheduler}: {error}") from error
    with client:
        yield client.get_executor(pure=False)
