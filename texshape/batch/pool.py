"""Worker processes for one machine.

`ProcessPoolExecutor` will not do: one crash breaks all its workers without naming the case, its
workers outlive a killed parent, and it starts them by running Slicer's own main script again.
"""

import os
import pickle
import queue
import subprocess
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import IO, Any

from texshape.batch.status import explain
from texshape.errors import TexshapeError

_THREAD_SETTINGS = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS",
    "VTK_SMP_MAX_THREADS",
)
# Under Slicer a child inherits no module path, so it is given ours.
_START = "import sys; sys.path[:] = sys.argv[1:]; import texshape.batch.pool as p; p.serve()"


class WorkerPool(ThreadPoolExecutor):
    """Runs picklable calls in `workers` processes. A crash fails one call, and no other."""

    def __init__(self, workers: int, threads_each: int = 1) -> None:
        super().__init__(workers)
        # A lower limit that the user has set stays.
        limit = os.environ.get("OMP_NUM_THREADS", "")
        threads = min(threads_each, int(limit) or 1) if limit.isdecimal() else threads_each
        self._environment = os.environ | dict.fromkeys(_THREAD_SETTINGS, str(threads))
        self._children: dict[int, subprocess.Popen[bytes]] = {}

    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        """Queue a call."""
        return super().submit(self._delegate, partial(function, *args, **kwargs))

    def __exit__(self, error: Any, *_: Any) -> None:
        """Finish the queue, or after an error stop at once. Then end the workers."""
        self.shutdown(wait=error is None, cancel_futures=error is not None)
        for child in list(self._children.values()):
            _end(child)

    def _delegate(self, call: Callable[[], Any]) -> Any:
        """Have this thread's own process make the call."""
        child = self._children.get(threading.get_ident())
        if child is None or child.poll() is not None:
            child = self._children[threading.get_ident()] = self._start()
        try:
            _send(child.stdin, pickle.dumps(call))
            succeeded, outcome = pickle.load(child.stdout)  # type: ignore[arg-type]
        except (OSError, EOFError, pickle.UnpicklingError):
            raise TexshapeError(
                f"The worker stopped without a result (exit status {_end(child)}). The file may "
                "be damaged, or memory ran out: check it, or lower --jobs."
            ) from None
        if not succeeded:
            raise outcome
        return outcome

    def _start(self) -> subprocess.Popen[bytes]:
        command = [sys.executable, "-c", _START, *map(str, sys.path)]
        pipe = subprocess.PIPE
        # In a session of its own it ignores Ctrl+C, and ends when this process lets go of it.
        return subprocess.Popen(
            command, stdin=pipe, stdout=pipe, env=self._environment, start_new_session=True
        )


def serve() -> None:
    """Be a worker: answer calls until standard input closes, even in the middle of one."""
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    # What libraries print must not get among the answers.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    calls: queue.SimpleQueue[bytes] = queue.SimpleQueue()

    def listen() -> None:
        with suppress(EOFError, OSError, pickle.UnpicklingError):
            while True:
                calls.put(pickle.load(requests))
        os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    while True:
        _send(answers, _answer(calls.get()))


def _answer(call: bytes) -> tuple[bool, Any]:
    try:
        return True, pickle.loads(call)()
    except TexshapeError as error:
        return False, type(error)(str(error))
    except Exception as error:
        # Not every exception can be pickled.
        return False, TexshapeError(explain(error))


def _send(stream: IO[bytes] | None, value: Any) -> None:
    if stream:
        stream.write(pickle.dumps(value))
        stream.flush()


def _end(child: subprocess.Popen[bytes]) -> int:
    """Close a worker's input, which also ends an interpreter behind Slicer's launcher."""
    for stream in filter(None, (child.stdin, child.stdout)):
        with suppress(OSError):
            stream.close()
    return child.wait()
