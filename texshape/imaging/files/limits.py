"""Size limits, checked from a header before any voxel is read."""

import ctypes
import os
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from math import prod
from pathlib import Path

from texshape.errors import InputError

# 512 x 512 x 4096: twice a whole-body CT at the thinnest slices.
MOST_VOXELS = 2**30
# Above the largest brain parcellations. A file with more values is a scan, not a label map.
MOST_SEGMENTS = 2000
# Readers hold the voxels twice for a moment.
_COPIES = 2


def check_size(name: object, shape: Sequence[int], bytes_per_voxel: int) -> None:
    """Refuse a volume beyond the stated limit, or beyond the memory that is free."""
    voxels, size = prod(shape), " x ".join(map(str, shape))
    if voxels > MOST_VOXELS:
        raise InputError(
            f"{name} claims {size} voxels, and the limit is {MOST_VOXELS:,}. "
            "Crop or resample it, or repair its header."
        )
    needed, free = _COPIES * voxels * bytes_per_voxel, available_memory()
    if needed > free:
        raise InputError(
            f"{name} has {size} voxels and needs {needed / 1e9:.1f} GB of memory to be read, but "
            f"{free / 1e9:.1f} GB is free. Crop or resample it, or close other programs."
        )


def available_memory() -> int:
    """Return the bytes that this process can still use."""
    if sys.platform == "win32":
        # MEMORYSTATUSEX: its own length, then total and available physical memory.
        status = (ctypes.c_uint64 * 8)(64)
        ctypes.windll.kernel32.GlobalMemoryStatusEx(status)
        return int(status[2])
    installed = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return max(0, min([installed, *_linux_headroom()]))


def _linux_headroom() -> Iterator[int]:
    """Yield what is left of the machine, of `ulimit -v`, and of a container or cluster job."""
    with suppress(OSError, LookupError):
        yield 1024 * _number(Path("/proc/meminfo"), "MemAvailable:")
    with suppress(OSError, LookupError):
        used = 1024 * _number(Path("/proc/self/status"), "VmSize:")
        yield _number(Path("/proc/self/limits"), "Max address space") - used
    with suppress(OSError):
        own = Path(Path("/proc/self/cgroup").read_text().rpartition("::/")[2].strip())
        for group in (own, *own.parents):
            folder = "/sys/fs/cgroup" / group
            with suppress(OSError, LookupError):
                yield _number(folder / "memory.max", "") - _number(folder / "memory.stat", "anon")


def _number(path: Path, label: str) -> int:
    """Read the number after `label`. "unlimited" and "max" raise `LookupError`."""
    return int(re.findall(rf"^{label}\s*(\d+)", path.read_text(), re.MULTILINE)[0])
