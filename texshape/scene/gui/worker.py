"""The child process, seen from the application. It stays alive, so imports and bands are reused."""

import json
import logging
import shutil
import sys
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import qt

import texshape
from texshape.errors import TexshapeError
from texshape.progress import Progress, silent
from texshape.scene.work import child
from texshape.scene.work.memory import Work

# Short enough not to be felt. A timer, unlike the process's own signals, lets a result's
# handler restart the process.
_POLL_MS = 15
_KILL_WAIT_MS = 500


class Worker:
    """Runs one piece of work at a time, without blocking the event loop."""

    def __init__(self, preload: Sequence[str]) -> None:
        self._preload = list(preload)
        self._process = qt.QProcess()
        self._process.setWorkingDirectory(str(Path(texshape.__file__).parents[1]))
        self._folder: Path | None = None
        self._unread = b""
        self._progress: Progress = silent
        self._done: Callable[[Any], None] | None = None
        self._timer = qt.QTimer()
        self._timer.setInterval(_POLL_MS)
        self._timer.connect("timeout()", self._poll)

    @property
    def busy(self) -> bool:
        """Whether work is under way."""
        return self._done is not None

    def warm_up(self) -> None:
        """Start the process if need be, so that it imports while the user sets the inputs."""
        if not self.busy:
            with suppress(TexshapeError):  # The first job reports it.
                self._start()

    def submit(self, work: Work, progress: Progress, done: Callable[[Any], None]) -> None:
        """Start `work`. `done` gets its result, or the exception that ended it."""
        child.put(self._start(), work)
        self._progress, self._done = progress, done
        self._process.write(child.RUN)
        self._timer.start()

    def forget(self) -> None:
        """Make the process drop the scans that it keeps."""
        if self._alive:
            self._process.write(child.FORGET)

    def stop(self) -> None:
        """End the process and its work at once, and remove its files."""
        self._timer.stop()
        self._done, self._unread = None, b""
        if self._alive:
            self._process.closeWriteChannel()
            self._process.kill()
            self._process.waitForFinished(_KILL_WAIT_MS)
        if self._folder is not None:
            shutil.rmtree(self._folder, ignore_errors=True)
            self._folder = None

    @property
    def _alive(self) -> bool:
        return self._process.state() != qt.QProcess.NotRunning

    def _start(self) -> Path:
        """Return the folder of a live process. The system may have cleared an old one away."""
        if self._folder is None or not (self._alive and self._folder.is_dir()):
            self.stop()
            try:
                self._folder = Path(tempfile.mkdtemp(prefix="texshape-"))
            except OSError as error:
                raise child.cannot_write(error) from error
            arguments = ["-m", child.__name__, str(self._folder), *self._preload]
            # While the home module opens, sys.executable is still the application itself.
            self._process.start(shutil.which("PythonSlicer") or sys.executable, arguments)
        return self._folder

    def _poll(self) -> None:
        if messages := self._process.readAllStandardError().data():
            logging.info(messages.decode(errors="replace"))
        self._unread += self._process.readAllStandardOutput().data()
        *lines, self._unread = self._unread.split(b"\n")
        replies = [line.partition(child.REPLY.encode())[2] for line in lines]
        replies = [json.loads(reply) for reply in replies if reply]
        if replies and replies[-1] is not None:
            self._progress(*replies[-1])
        elif replies:
            self._finish(child.take)
        elif not self._alive:
            self._finish(_report_death)

    def _finish(self, collect: Callable[[Path], Any]) -> None:
        self._timer.stop()
        done, self._done = self._done, None
        if done is None or self._folder is None:
            return
        try:
            outcome = collect(self._folder)
        except Exception as error:
            self.stop()
            outcome = error
        done(outcome)


def _report_death(_folder: Path) -> None:
    raise TexshapeError(
        "The background process stopped, perhaps for lack of memory. Nothing was changed. "
        "Try again; the application log has its last messages."
    )
