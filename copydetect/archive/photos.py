"""The photos' bytes, kept once by their hash."""

import hashlib
from pathlib import Path

from copydetect.photos import UnreadablePhoto, read_bytes
from copydetect.storage import Damaged, LinkingStore, Store

FOLDER = "photos"


def photo_key(digest: str) -> str:
    return f"{FOLDER}/{digest[:2]}/{digest}"


def digest_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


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
