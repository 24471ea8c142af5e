"""What the requests of one process share."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Annotated, TypeVar

import anyio
from fastapi import Depends, HTTPException, Request

from copydetect.archive import Pair, Record, Review
from copydetect.detector import Detector
from copydetect.photos import Photo
from copydetect.service.metrics import Metrics
from copydetect.service.problems import RETRY_SOON
from copydetect.settings.service import ServiceSettings

T = TypeVar("T")


class Service:
    def __init__(self, detector: Detector, settings: ServiceSettings, receivers: tuple[str, ...] = ()) -> None:
        self.receivers = receivers  # of webhooks
        self.detector = detector
        self.archive = detector.archive
        self.settings = settings
        self.metrics = Metrics()
        self._pending = 0
        self._workers = anyio.CapacityLimiter(settings.workers)
        self._painters = anyio.CapacityLimiter(settings.workers)

    @contextmanager
    def admitted(self) -> Iterator[None]:
        """Counts a costly request as in hand, or refuses it. Only the event loop calls this, so it needs no lock."""
        if self._pending >= self.settings.max_pending:
            raise HTTPException(503, "The service is busy, and has not read this request. Send it again.", RETRY_SOON)
        self._pending += 1
        try:
            with self.metrics.pending.track_inprogress():
                yield
        finally:
            self._pending -= 1

    async def work(self, job: Callable[[], T]) -> T:
        """Runs `job` when a worker is free. Waiting takes no thread, so cheap requests never queue behind it."""
        return await anyio.to_thread.run_sync(job, limiter=self._workers)

    async def show(self, job: Callable[[], T]) -> T:
        """The same for pictures, which have workers of their own: a page of thumbnails must not hold up a claim."""
        return await anyio.to_thread.run_sync(job, limiter=self._painters)

    def pair(self, id: int) -> Pair:
        if pair := self.archive.matches.get(id):
            return pair
        raise HTTPException(404, f"There is no match {id}. One of its claims may have been forgotten.")

    def record(self, id: int) -> Record:
        if record := self.archive.records.get(id):
            return record
        raise HTTPException(404, f"There is no photo {id}. Its claim may have been forgotten.")

    def undo(self, id: int, reviewer: str) -> Review:
        return self.archive.reviews.undo(self.pair(id).id, reviewer)

    def photos(self, pair: Pair) -> tuple[Photo, Photo]:
        """The A and B of the pair's judgement."""
        return self.detector.photo(pair.query.digest), self.detector.photo(pair.reference.digest)


async def _service(request: Request) -> Service:
    return request.app.state.service


TheService = Annotated[Service, Depends(_service)]
