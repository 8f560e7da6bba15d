"""The child process: `python -m texshape.scene.work.child FOLDER [MODULE_TO_PRELOAD...]`.

It reads one command a line on standard input, and answers with lines of JSON: a list for
progress, and null once the outcome is in the folder. Voxels travel as files in the folder,
because PythonQt's pipes are safe for text only.
"""

import importlib
import json
import os
import pickle
import queue
import shutil
import sys
import threading
import traceback
from pathlib import Path
from typing import Any, BinaryIO, TextIO

from texshape.errors import TexshapeError
from texshape.scene.work.memory import Memory

RUN = b"run\n"
FORGET = b"forget\n"
# Tells a reply from whatever a launcher prints.
REPLY = "texshape: "
_PARCEL = "parcel"


def put(folder: Path, value: Any) -> None:
    """Leave a value for the other process."""
    try:
        with (folder / _PARCEL).open("wb") as stream:
            pickle.dump(value, stream, pickle.HIGHEST_PROTOCOL)
    except OSError as error:
        (folder / _PARCEL).unlink(missing_ok=True)
        raise cannot_write(error, folder) from error


def cannot_write(error: OSError, folder: Path | None = None) -> TexshapeError:
    """Explain why the temporary folder, or a file in it, could not be made."""
    place = "a temporary folder" if folder is None else f"the temporary folder {folder}"
    return TexshapeError(f"Cannot write to {place}: {error.strerror}. Free some space.")


def take(folder: Path) -> Any:
    """Collect what the other process left, and leave no patient data on disk."""
    try:
        with (folder / _PARCEL).open("rb") as stream:
            return pickle.load(stream)  # Only this user can write in the folder.
    finally:
        (folder / _PARCEL).unlink(missing_ok=True)


def serve(folder: Path, preload: list[str]) -> None:
    """Do jobs until standard input closes."""
    orders, replies = _private_pipes()
    commands: queue.Queue[bytes] = queue.Queue()
    threading.Thread(target=_listen, args=(orders, commands, folder), daemon=True).start()
    for name in preload:
        importlib.import_module(name)
    memory = Memory()
    while True:
        if commands.get() == FORGET:
            memory = Memory()
        else:
            _do_job(folder, memory, replies)


def _private_pipes() -> tuple[BinaryIO, TextIO]:
    """Keep stray prints out of the replies. On Windows, imports hang while descriptor 0 is read."""
    orders, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    return orders, replies


def _listen(orders: BinaryIO, commands: queue.Queue[bytes], folder: Path) -> None:
    """End with the application, which can kill only the launcher that started this process."""
    for line in orders:
        commands.put(line)
    shutil.rmtree(folder, ignore_errors=True)
    os._exit(0)


def _do_job(folder: Path, memory: Memory, replies: TextIO) -> None:
    def progress(fraction: float, step: str) -> None:
        replies.write(f"{REPLY}{json.dumps([float(fraction), step])}\n")

    try:
        put(folder, take(folder)(memory, progress))
    except TexshapeError as error:
        put(folder, error)
    except MemoryError:
        put(folder, TexshapeError("There is not enough memory. Crop the scan, or close others."))
    except Exception:
        put(folder, RuntimeError(traceback.format_exc()))
    replies.write(f"{REPLY}null\n")


if __name__ == "__main__":
    serve(Path(sys.argv[1]), sys.argv[2:])
