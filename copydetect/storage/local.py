"""A store in a folder."""

import os
import shutil
import sys
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import BinaryIO

from copydetect.storage.store import Damaged, Missing, Unavailable, checksum


class LocalStore:
    def __init__(self, root: Path, *, durable: bool = True) -> None:
        self.root, self._durable = root, durable

    def put(self, key: str, content: bytes | Path) -> None:
        with self.writing(key) as target:
            if isinstance(content, bytes):
                target.write(content)
            else:
                with content.open("rb") as source:
                    shutil.copyfileobj(source, target)

    @contextmanager
    def writing(self, key: str) -> Iterator[BinaryIO]:
        """The key appears once the block has ended well."""
        file = self.root / key
        draft = file.with_name(f"{file.name}.{uuid.uuid4().hex}.part")
        with self._faults():
            file.parent.mkdir(parents=True, exist_ok=True)
            try:
                with draft.open("wb") as stream:
                    yield stream
                    if self._durable:
                        stream.flush()
                        os.fsync(stream.fileno())
                draft.replace(file)
            finally:
                draft.unlink(missing_ok=True)
            if self._durable and sys.platform != "win32":  # Windows refuses to open a folder
                _sync_folder(file.parent)

    def get(self, key: str) -> bytes:
        with self._faults(key):
            return self._file(key).read_bytes()

    def local(self, key: str, sha256: str) -> Path:
        file = self._file(key)
        with self._faults(key):
            if checksum(file) != sha256:
                raise Damaged(f"{file} is damaged")
        return file

    def delete(self, key: str) -> None:
        with self._faults():
            (self.root / key).unlink(missing_ok=True)

    def keys(self, folder: str) -> Iterator[tuple[str, datetime]]:
        with self._faults():
            for parent, _, names in os.walk(self.root / folder):
                for file in (Path(parent, name) for name in names):
                    with suppress(FileNotFoundError):  # deleted since it was listed
                        written = datetime.fromtimestamp(file.lstat().st_mtime, UTC)
                        yield file.relative_to(self.root).as_posix(), written

    def drop_copies(self, folder: str, keep: set[str]) -> None:
        """`local` hands out the stored files themselves."""

    def _file(self, key: str) -> Path:
        return self.root / key

    @contextmanager
    def _faults(self, wanted: str = "") -> Iterator[None]:
        try:
            yield
        except OSError as error:
            if wanted and isinstance(error, FileNotFoundError):
                raise Missing(f"{self._file(wanted)} is missing") from error
            raise Unavailable(f"The files in {self.root} can't be used: {error.strerror or error}.") from error


class LinkingStore(LocalStore):
    """For a throw-away archive: a linked file is read where it lies, and never changed.

    The links are held in memory, since Windows lets few users make symbolic ones.
    """

    def __init__(self, root: Path) -> None:
        super().__init__(root, durable=False)
        self._links: dict[str, tuple[Path, datetime]] = {}

    def link(self, key: str, file: Path) -> None:
        self._links[key] = file.resolve(), datetime.now(UTC)

    def put(self, key: str, content: bytes | Path) -> None:
        super().put(key, content)
        self._links.pop(key, None)

    def delete(self, key: str) -> None:
        self._links.pop(key, None)
        super().delete(key)

    def keys(self, folder: str) -> Iterator[tuple[str, datetime]]:
        linked = {key: made for key, (_, made) in self._links.copy().items() if key.startswith(f"{folder}/")}
        yield from (dict(super().keys(folder)) | linked).items()

    def _file(self, key: str) -> Path:
        return link[0] if (link := self._links.get(key)) else super()._file(key)


def _sync_folder(folder: Path) -> None:
    """A new name survives a power cut only once its folder is written."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
