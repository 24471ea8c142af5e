"""Keeping FAISS out of torch's process.

On macOS and Windows the wheels of each bring their own OpenMP runtime, and a process that loads both aborts or
crashes (pytorch/pytorch#149201, facebookresearch/faiss#4292). So no module here imports FAISS until it is called, and
there it is called only in a child process. Not one of multiprocessing's, which imports the caller's script again, and
torch with it.
"""

import os
import pickle
import subprocess
import sys
import threading
import weakref
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar, cast

from copydetect.storage import Unavailable

T = TypeVar("T")
APART = sys.platform != "linux"
# Ctrl-C is the parent's to handle. The child ends when its input does.
_CHILD = f"import signal; signal.signal(signal.SIGINT, signal.SIG_IGN); from {__name__} import serve; serve()"


def hosted(kind: Callable[..., T], *arguments: Any) -> T:
    """`kind(*arguments)`, or a stand-in for it whose methods run in a child process, one call at a time."""
    return cast(T, _StandIn(kind, arguments)) if APART else kind(*arguments)


class _StandIn:
    def __init__(self, kind: Callable[..., Any], arguments: tuple[Any, ...]) -> None:
        # One thread, as the detector's own have the other cores.
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "OMP_NUM_THREADS": "1"}
        command, pipe = [sys.executable, "-P", "-c", _CHILD], subprocess.PIPE
        self._child: Any = subprocess.Popen(command, stdin=pipe, stdout=pipe, env=environment)
        self._end = weakref.finalize(self, _end, self._child)
        self._lock = threading.Lock()
        self._call(kind, *arguments)

    def __getattr__(self, method: str) -> Callable[..., Any]:
        return partial(self._call, method)

    def _call(self, what: Callable[..., Any] | str, *arguments: Any) -> Any:
        with self._lock:
            try:
                self._child.stdin.write(pickle.dumps((what, arguments)))
                self._child.stdin.flush()
                result, failure = pickle.load(self._child.stdout)
            except (OSError, EOFError, ValueError, pickle.UnpicklingError) as error:  # ValueError: a closed pipe
                self._end()
                raise Unavailable(
                    f"The index's process has ended with status {self._child.returncode}: start copydetect again."
                ) from error
            except BaseException:  # the answer that is on its way must not be taken for the next call's
                self._end()
                raise
        if failure:
            raise failure
        return result


def _end(child: subprocess.Popen[bytes]) -> None:
    with suppress(OSError), child:  # closes the pipes, and waits
        child.kill()


def serve() -> None:
    """The child's side. The first request makes the object, and each later one names a method of it."""
    answers, held = os.fdopen(os.dup(1), "wb"), None
    os.dup2(2, 1)  # whatever FAISS prints is no answer
    with suppress(EOFError, BrokenPipeError, pickle.UnpicklingError):
        while True:
            what, arguments = pickle.load(sys.stdin.buffer)
            result = failure = None
            try:
                if isinstance(what, str):
                    result = getattr(held, what)(*arguments)
                else:
                    held = what(*arguments)
            except Exception as error:
                failure = error
            answers.write(pickle.dumps((result, failure)))
            answers.flush()
