"""The photos' bytes, kept once by their hash."""

import hashlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from more_itertools import map_reduce

from copydetect.archive.database import Database
from copydetect.photos import UnreadablePhoto, read_bytes
from copydetect.storage import Damaged, LinkingStore, Store

FOLDER = "photos"
_LOCKS = 4  # a long erasing holds one at a time, and so lets others in


def photo_key(digest: str) -> str:
    return f"{FOLDER}/{digest[:2]}/{digest}"


def digest_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _lock_of(digest: str) -> str:
    return f"bytes-{int(digest[0], 16) % _LOCKS}"


def by_lock(digests: Iterable[str]) -> Iterable[list[str]]:
    return map_reduce(digests, _lock_of).values()


@contextmanager
def locked(database: Database, digests: Iterable[str]) -> Iterator[None]:
    """Held to erase these photos, and to put back one that may be due for that. Never taken within a write."""
    with ExitStack() as held:
        for name in sorted(set(map(_lock_of, digests))):
            held.enter_context(database.lock(name))
        yield


def put_photo(store: Store, digest: str, source: Path | bytes, data: bytes | None = None) -> None:
    """`data` is the source's content, where it has been read already."""
    if isinstance(store, LinkingStore) and isinstance(source, Path):
        store.link(photo_key(digest), source)
        return
    if data is None:
        data = read_bytes(source)
        if digest_of(data) != digest:
            raise UnreadablePhoto("the file changed while it was being added", str(source))
    store.put(photo_key(digest), data)


def get_photo(store: Store, digest: str) -> bytes:
    data = store.get(photo_key(digest))
    if digest_of(data) != digest:
        raise Damaged(f"{photo_key(digest)} is damaged")
    return data
