"""Posts the events to the addresses in the settings, in order and at least once, as Standard Webhooks."""

import base64
import hmac
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import urlsplit

import requests
import structlog

from copydetect import archive
from copydetect.archive import Archive
from copydetect.archive.rows import hashed
from copydetect.service.api.events import Event
from copydetect.settings.webhooks import WebhookSettings

_IDLE, _LONGEST_PAUSE = 1.0, 300.0  # seconds between two looks for events, and between two attempts
_TIMEOUT = 15

log = structlog.get_logger()


class _Refused(Exception):
    """The receiver hasn't taken the event. The message has no address, which may hold a secret."""


@contextmanager
def webhooks(archive: Archive, settings: WebhookSettings) -> Iterator[None]:
    """Each address has a thread of its own, so one that is down holds up no other."""
    stop, threads = threading.Event(), []
    for address, key in settings.keys.items():
        archive.events.subscribe(address)
        threads.append(
            threading.Thread(target=_rounds, args=(archive, address, key, stop), name="webhook", daemon=True)
        )
        threads[-1].start()
    try:
        yield
    finally:
        stop.set()
        for thread in threads:
            thread.join(5)  # an event that is under way is sent again at the next start


def _rounds(archive: Archive, address: str, key: bytes, stop: threading.Event) -> None:
    pause = _IDLE
    while not stop.is_set():
        try:
            for _ in _deliveries(archive, address, key):
                pause = _IDLE
                if stop.is_set():
                    break
            pause = _IDLE
        except _Refused as error:
            pause = min(2 * pause, _LONGEST_PAUSE)
            log.warning("webhook failed", host=urlsplit(address).hostname, cause=str(error), retry_in=pause)
        except Exception:  # whatever is down may be back by the next round
            pause = min(2 * pause, _LONGEST_PAUSE)
            log.exception("webhook failed")
        stop.wait(pause)


def _deliveries(archive: Archive, address: str, key: bytes) -> Iterator[None]:
    """One step for each event taken. Of several replicas, the one that has the lock sends."""
    if not archive.events.next_for(address):
        return
    with archive.database.lock(f"webhook-{hashed(address)[:16]}", wait=False) as taken, requests.Session() as session:
        while taken and (event := archive.events.next_for(address)):
            _post(session, address, key, event)
            archive.events.delivered(address, event.id)
            yield


def _post(session: requests.Session, address: str, key: bytes, event: archive.Event) -> None:
    # With its time, since an archive that is restored from a backup uses the later numbers again.
    id, now = f"evt_{event.id}_{event.at:%Y%m%d%H%M%S%f}", int(time.time())
    body = Event.of(event).model_dump_json().encode()
    signature = base64.b64encode(hmac.digest(key, f"{id}.{now}.".encode() + body, "sha256")).decode()
    headers = {"webhook-id": id, "webhook-timestamp": str(now), "webhook-signature": f"v1,{signature}"}
    headers |= {"Content-Type": "application/json", "User-Agent": "copydetect"}
    try:
        # A redirect would lead to an address that the settings don't name. The answer's body is never read.
        with session.post(
            address, body, headers=headers, timeout=_TIMEOUT, allow_redirects=False, stream=True
        ) as answer:
            status = answer.status_code
    except requests.RequestException as error:
        raise _Refused(type(error).__name__) from None
    if status // 100 != 2:
        raise _Refused(f"HTTP {status}")
