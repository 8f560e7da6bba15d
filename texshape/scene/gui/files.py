"""Asking for a file or a folder. Each returns None on Cancel."""

from pathlib import Path

import qt

from texshape.scene import Widget


def ask_file_to_open(parent: Widget, caption: str, name_filter: str) -> Path | None:
    """Ask for an existing file."""
    return _path(qt.QFileDialog.getOpenFileName(parent, caption, "", name_filter))


def ask_file_to_save(parent: Widget, caption: str, proposal: str, name_filter: str) -> Path | None:
    """Ask where to save. The dialog asks before a file is replaced, so its answer is final."""
    return _path(qt.QFileDialog.getSaveFileName(parent, caption, proposal, name_filter))


def ask_folder(parent: Widget, caption: str) -> Path | None:
    """Ask for an existing folder."""
    return _path(qt.QFileDialog.getExistingDirectory(parent, caption))


def _path(answer: str) -> Path | None:
    return Path(answer) if answer else None
