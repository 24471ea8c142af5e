"""The work that a running service does unasked."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

import structlog

from copydetect.archive import Unconfirmed
from copydetect.detector import Detector
from copydetect.storage import Undeletable

_ROUND = 60  # seconds
_RETENTION_ROUND = 3600

log = structlog.get_logger()


@contextmanager
def upkeep(detector: Detector) -> Iterator[None]:
    """Keeps the index growing and the previous release ready, and applies the retention period."""
    stop = threading.Event()
    thread = threading.Thread(target=_rounds, args=(detector, stop), name="upkeep", daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join(10)  # building a shard takes longer, and resumes at the next start


def _rounds(detector: Detector, stop: threading.Event) -> None:
    retention_due = time.monotonic()
    while not stop.is_set():
        try:
            if time.monotonic() >= retention_due:
                _expire(detector)
                retention_due = time.monotonic() + _RETENTION_ROUND
            detector.maintain()
        except Exception:  # whatever is down may be back by the next round
            log.exception("upkeep failed")
        stop.wait(_ROUND)


def _expire(detector: Detector) -> None:
    try:
        if (forgotten := detector.expire()).records:
            log.info("expired", photos=forgotten.records, dataset_versions=forgotten.dataset_versions)
    except Unconfirmed as doubt:
        log.error("retention stopped", cause=str(doubt))
    except Undeletable as error:  # the rows are gone, and each round tries the bytes again
        log.error("erasing failed", cause=str(error))
