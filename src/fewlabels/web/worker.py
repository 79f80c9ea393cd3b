"""A process for the slow jobs. In a thread, they would hold the GIL against the next row.

It is a plain subprocess, since multiprocessing would run the owner's script a second time. It
does its job for each line of its input, writes a line of JSON back, and ends with that
input, so it does not outlive a server that was killed.
"""

from __future__ import annotations

import json
import os
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

from fewlabels.errors import FewlabelsError
from fewlabels.store import draws
from fewlabels.store.database import Database
from fewlabels.study.file import StudyFile
from fewlabels.study.fitting import refit
from fewlabels.study.labeling import queue

Job = Literal["refit", "results"]
_READ_POOL = "--read-pool"


class WorkerFailed(FewlabelsError):
    """A job raised an error, or its process ended."""


class Worker:
    """Starts its process at the first call, and again if it has died."""

    def __init__(self, path: Path, job: Job, reads_pool: bool = False) -> None:
        self._command = [sys.executable, "-P", "-m", __name__, job, str(path.absolute())]
        self._command += [_READ_POOL] * reads_pool
        self._process: subprocess.Popen[bytes] | None = None
        self._turn, self._lifetime = threading.Lock(), threading.Lock()
        self._closed = False

    def __call__(self, *arguments: str | None) -> Any:
        with self._turn:
            process = self._running()
            assert process.stdin
            assert process.stdout
            try:
                process.stdin.write(f"{json.dumps(arguments)}\n".encode())
                process.stdin.flush()
                reply = json.loads(process.stdout.readline())
            except (OSError, ValueError):
                raise WorkerFailed("The background process has ended.") from None
        if "error" in reply:
            raise WorkerFailed(reply["error"])
        return reply["result"]

    def _running(self) -> subprocess.Popen[bytes]:
        with self._lifetime:
            if self._closed:
                raise WorkerFailed("The server is stopping.")
            if self._process is None or self._process.poll() is not None:
                spare_cores = str(max((os.cpu_count() or 1) - 1, 1))
                self._process = subprocess.Popen(
                    self._command,
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    env={"OMP_NUM_THREADS": spare_cores, **os.environ}
                    | {"PYTHONPATH": os.pathsep.join(sys.path)},
                    # Ctrl+C is for the server, which then ends this. Windows heeds only the flag.
                    start_new_session=True,
                    creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
                )
            return self._process

    def close(self) -> None:
        with self._lifetime:
            self._closed = True
            if self._process is not None:
                self._process.kill()
                with suppress(OSError), self._process:  # closes its pipes, and waits
                    pass


def _refit_and_draw(file: StudyFile) -> None:
    """Draw the next round too, which takes a tenth of a second on a large frame."""
    database = file.database
    n_rounds = draws.count_rounds(database)
    refit(file)
    with file.adding():
        if draws.count_rounds(database) == n_rounds:  # or the labelers got there first
            queue.fill_queue(file, queue.queue_length(file) + 1)


def _serve(job: str, path: Path, reads_pool: bool) -> None:
    from fewlabels.web.results import Results

    replies = os.fdopen(os.dup(1), "wb", buffering=0)
    os.dup2(2, 1)  # what a library prints must not land among the replies
    file = StudyFile(Database.open(path))
    file.reads_pool = reads_pool
    run: Callable[..., Any] = Results(file) if job == "results" else lambda: _refit_and_draw(file)
    for line in sys.stdin:
        try:
            reply = {"result": run(*json.loads(line))}
        except FewlabelsError as error:
            reply = {"error": str(error)}
        except Exception as error:
            traceback.print_exc()
            reply = {"error": f"A fault in fewlabels ({type(error).__name__}): see the terminal."}
        try:
            replies.write(json.dumps(reply).encode() + b"\n")
        except BrokenPipeError:
            return


if __name__ == "__main__":
    _serve(sys.argv[1], Path(sys.argv[2]), _READ_POOL in sys.argv[3:])
