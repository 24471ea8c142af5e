"""What every store does."""

import hashlib
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Protocol

from copydetect.errors import CopydetectError


class Unavailable(CopydetectError):
    """The database or the file store is down, full or locked. The same call may work later."""


class Unlistable(Unavailable):
    """The store may be read and written, but its keys may not be listed."""


class Undeletable(Unavailable):
    """The store works, but keeps this key's bytes."""


class Missing(CopydetectError):
    """The store works, but has nothing under this key."""


class Damaged(CopydetectError):
    """A stored file isn't the one that was put there."""


class Store(Protocol):
    """Keys are relative POSIX paths that we choose. Every method may raise Unavailable."""

    def put(self, key: str, content: bytes | Path) -> None:
        """All or nothing, and durable once it returns. It replaces whatever is there, so it mends a damaged file."""

    def get(self, key: str) -> bytes:
        """Raises Missing."""

    def local(self, key: str, sha256: str) -> Path:
        """The content as a file on this machine, only to be read. Raises Missing or Damaged."""

    def delete(self, key: str) -> None:
        """For good, with every older version. Does nothing if the key is absent. Raises Undeletable."""

    def keys(self, folder: str) -> Iterator[tuple[str, datetime]]:
        """Every key under `folder`, and when it was written. Raises Unlistable."""

    def drop_copies(self, folder: str, keep: set[str]) -> None:
        """Free the room that `local` took for keys under `folder`."""


def checksum(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
