"""Running a reader in a child process, so that a file can hang or crash nothing else.

The children are kept for the next file. They are not multiprocessing's, which imports the caller's script again.
"""

import atexit
import errno
import os
import pickle
import signal
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, TypeVar

from copydetect.photos import UnreadablePhoto, limits
from copydetect.photos.decoder import cause_of

T = TypeVar("T")
_ENVIRONMENT = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    # FFmpeg would follow a playlist, or a reference to another file, wherever it points.
    "OPENCV_FFMPEG_CAPTURE_OPTIONS": "format_whitelist;mov,matroska|protocol_whitelist;none",
}
_idle: deque["_Child"] = deque()


def isolated(reader: Callable[[bytes], Iterator[T]], data: bytes) -> Iterator[T]:
    """What `reader(data)` yields. Raises UnreadablePhoto where it fails, crashes, or runs out of time or memory."""
    child = _take()
    timer = threading.Timer(limits.MAX_READING_SECONDS, child.time_out)
    timer.daemon = True
    timer.start()
    finished = False
    try:
        child.send((reader, data, limits.MAX_READING_SECONDS, limits.MAX_READING_BYTES))
        while (found := child.receive()) is not None:
            if isinstance(found, Exception):
                raise found
            yield found
        finished = True
    finally:
        timer.cancel()
        if finished and not child.timed_out:
            _idle.append(child)
        else:
            child.end()


class _Child:
    def __init__(self) -> None:
        environment = os.environ | _ENVIRONMENT | {"PYTHONPATH": os.pathsep.join(sys.path)}
        command, pipe = [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"], subprocess.PIPE
        self.process: Any = subprocess.Popen(command, stdin=pipe, stdout=pipe, env=environment)
        self.timed_out = False

    def send(self, request: object) -> None:
        with suppress(OSError):  # it has ended, as `receive` will find
            pickle.dump(request, self.process.stdin)
            self.process.stdin.flush()

    def receive(self) -> Any:
        try:
            return pickle.load(self.process.stdout)
        except (EOFError, pickle.UnpicklingError) as error:
            if self.timed_out:
                cause = f"reading it took longer than the limit of {limits.MAX_READING_SECONDS} seconds"
            else:
                cause = f"its decoder crashed, or needed over the limit of {limits.MAX_READING_BYTES >> 20:,} MB"
            raise UnreadablePhoto(cause) from error

    def time_out(self) -> None:
        self.timed_out = True
        self.process.kill()

    def end(self) -> None:
        self.process.kill()
        with suppress(OSError):
            self.process.communicate()


def _take() -> _Child:
    with suppress(IndexError):
        while (child := _idle.pop()).process.poll() is not None:
            child.end()
        return child
    return _Child()


@atexit.register
def end_idle() -> None:
    while _idle:
        _idle.pop().end()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_idle.clear)  # two processes must not share one child's pipes


def serve() -> None:
    """The child's side. It answers each request with what the reader yields, and then None."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    answers, silence = os.fdopen(os.dup(1), "wb"), os.open(os.devnull, os.O_WRONLY)
    for stream in (1, 2):  # decoders complain there of each damaged block
        os.dup2(silence, stream)
    while True:  # until the parent closes the pipe
        for answer in _answers(*pickle.load(sys.stdin.buffer)):
            pickle.dump(answer, answers)
            answers.flush()


def _answers(reader: Callable[[bytes], Iterator[object]], data: bytes, seconds: int, memory: int) -> Iterator[object]:
    if sys.platform == "linux":
        import resource

        _, most = resource.getrlimit(resource.RLIMIT_DATA)
        resource.setrlimit(resource.RLIMIT_DATA, (memory if most < 0 else min(memory, most), most))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # a dump would keep a customer's file past `forget`
        signal.alarm(2 * seconds)  # in case the parent has died
    try:
        yield from reader(data)
    except Exception as error:
        ours = isinstance(error, ImportError) or getattr(error, "errno", None) in (errno.EMFILE, errno.ENFILE)
        yield error if ours else UnreadablePhoto(cause_of(error, data))
    if sys.platform == "linux":
        signal.alarm(0)
    yield None
