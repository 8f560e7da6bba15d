"""A name for each scan's results that no other scan has, in this run or an earlier one."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from texshape.batch.provenance import text_hash
from texshape.imaging.files import names

# How many more folders may be put before a name to make it unique.
_MORE_FOLDERS = 3
# File systems allow 255 bytes, and endings follow.
_LONGEST_BYTES = 180


def case_names(scans: Mapping[Path, int], earlier: Mapping[Path, str]) -> dict[Path, str]:
    """Name each scan by the given number of its path's last parts, or more if that is taken.

    A scan keeps the name that it had `earlier`. Names also differ where capitals do not count.
    """
    named = {scan: earlier[scan] for scan in scans if scan in earlier}
    taken = {name.casefold() for name in earlier.values()}
    for more in range(_MORE_FOLDERS + 1):
        wanted = {scan: _name(scan, scans[scan] + more) for scan in scans if scan not in named}
        uses = Counter(name.casefold() for name in wanted.values())
        for scan, name in wanted.items():
            unique = uses[name.casefold()] == 1 and name.casefold() not in taken
            if unique and len(name.encode(errors="replace")) <= _LONGEST_BYTES:
                named[scan] = name
                taken.add(name.casefold())
    return {scan: named.get(scan) or _hashed(scan, scans[scan]) for scan in scans}


def safe_name(text: str) -> str:
    """Make an object's name fit for a file on any system."""
    return "".join(letter if letter.isalnum() else "_" for letter in text[: _LONGEST_BYTES // 4])


def _name(scan: Path, parts: int) -> str:
    return "_".join([*scan.parts[1:-1], names.stem(scan)][-parts:]).lstrip(".")


def _hashed(scan: Path, parts: int) -> str:
    return f"{_name(scan, parts)[: _LONGEST_BYTES // 4]}-{text_hash(str(scan))[:8]}"
