"""The threads that do a detector's work: one photo or one batch to a core."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from typing import TypeVar

import cv2
import numpy as np
from more_itertools import chunked
from threadpoolctl import ThreadpoolController

T = TypeVar("T")
R = TypeVar("R")
TOGETHER = 8  # photos in one transaction: they share its cost, and a live claim may have to wait for it


class Workers:
    """Shared by all callers. Work that is handed to it must never wait for work of its own, but by `share`."""

    def __init__(self, threads: int | None) -> None:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        self.threads = threads or cores or 1
        self._pool = ThreadPoolExecutor(self.threads, "detector", initializer=_keep_to_one_core)
        # OpenCV and NumPy's BLAS have threads of their own, and a limit only for the whole process.
        self._opencv = cv2.getNumThreads()
        cv2.setNumThreads(1)
        self._limit = ThreadpoolController().select(threading_layer="pthreads").limit(limits=1)
        # Once glibc has freed a block this large, it reuses smaller ones. Mapping them anew is a fifth of SIFT's time.
        np.empty(30 << 20, np.uint8)

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)
        cv2.setNumThreads(self._opencv)
        self._limit.restore_original_limits()

    def map(self, work: Callable[[T], R], items: Iterable[T], ahead: int = 2) -> Iterator[R]:
        """In order, and with only `ahead` items a thread in hand, so that memory stays flat."""
        for run in self.runs(work, items, ahead):
            yield from run

    def runs(self, work: Callable[[T], R], items: Iterable[T], ahead: int = 2) -> Iterator[list[R]]:
        """As `map`, but each result comes with the next few that are ready. None waits for a later one."""
        pending: deque[Future[R]] = deque()

        def ready() -> list[R]:
            run = [pending.popleft().result()]
            while len(run) < TOGETHER and pending and pending[0].done() and not pending[0].exception():
                run.append(pending.popleft().result())
            return run

        try:
            for item in items:
                pending.append(self._pool.submit(work, item))
                while pending and (pending[0].done() or len(pending) >= ahead * self.threads):
                    yield ready()
            while pending:
                yield ready()
        finally:
            for future in pending:
                future.cancel()

    def share(self, work: Callable[[T], R], items: Iterable[T]) -> list[R]:
        """For work that is under way: idle threads take items from the front, and the caller does the rest."""
        offers = [(item, self._pool.submit(work, item)) for item in items]
        try:
            own = {offer: work(item) for item, offer in reversed(offers) if offer.cancel()}
        finally:
            for _, offer in offers:
                offer.cancel()
        return [own[offer] if offer in own else offer.result() for _, offer in offers]

    def batches(self, items: Iterable[T]) -> Iterator[list[T]]:
        """The first few go singly, so that the photos of one claim spread over the cores."""
        remaining = iter(items)
        yield from chunked(islice(remaining, TOGETHER), 1)
        yield from chunked(remaining, TOGETHER)


def _keep_to_one_core() -> None:
    """OpenMP's limit holds for the calling thread alone, so training in the same process keeps all its cores."""
    import torch

    torch.get_num_threads()  # torch sets a thread's limit on first use, which would undo ours
    ThreadpoolController().select(user_api="openmp").limit(limits=1)
