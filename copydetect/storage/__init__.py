"""Bytes under a key, in a folder or in S3."""

from pathlib import Path

from copydetect.errors import CopydetectError
from copydetect.settings.stores import StorageSettings
from copydetect.storage.local import LinkingStore, LocalStore
from copydetect.storage.store import Damaged, Missing, Store, Unavailable, Undeletable, Unlistable, checksum

__all__ = [
    "Damaged",
    "LinkingStore",
    "LocalStore",
    "Missing",
    "Store",
    "Unavailable",
    "Undeletable",
    "Unlistable",
    "checksum",
    "open_store",
]


def open_store(settings: StorageSettings, root: Path, default: Path, cache: Path) -> Store:
    """A folder's path counts from `root`. `cache` holds local copies of what is in a bucket."""
    if not settings.url:
        return LocalStore(default)
    if settings.url.startswith("s3://"):
        from copydetect.storage.s3 import S3Store  # boto3 is no part of the base install

        return S3Store(settings, cache)
    if "://" in settings.url:
        raise CopydetectError("storage.url must be s3://bucket/prefix or a folder")
    return LocalStore(root / Path(settings.url).expanduser())
