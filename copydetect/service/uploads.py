"""Holds the photos of a request in one temporary file.

Starlette gives each part a file of its own, kept in memory up to 1 MB. So many small photos would take the memory of
all of them, and many large ones an open file each.
"""

import io
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager, suppress
from tempfile import SpooledTemporaryFile
from typing import IO

import anyio
from fastapi import HTTPException, Request
from starlette.formparsers import MultiPartException, MultiPartParser

from copydetect.service import bodies
from copydetect.storage import Unavailable

_IN_MEMORY = 2**20


@asynccontextmanager
async def spooled(request: Request) -> AsyncIterator[None]:
    """Reads a multipart body. Within the block, `request.form()` gives it."""
    spool = SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115 - on a full disk, closing it fails too
    try:
        try:
            async with aclosing(request.stream()) as stream:
                parser = _Parser(request.headers, stream)
                parser.spool = spool
                request._form = await parser.parse()  # Starlette has no other way to choose its parser
            await anyio.to_thread.run_sync(spool.flush)
        except MultiPartException as error:
            raise HTTPException(400, error.message) from None
        except OSError as error:
            raise Unavailable(f"The upload can't be held in TMPDIR: {error.strerror}. Send it again.") from error
        yield
    finally:
        with suppress(OSError):
            spool.close()


class _Parser(MultiPartParser):
    spool: IO[bytes]
    _text = 0

    def on_headers_finished(self) -> None:
        super().on_headers_finished()
        self._count(sum(len(name) + len(value) for name, value in self._current_part.item_headers))
        if upload := self._current_part.file:
            upload.file.close()
            upload.file = _Part(self.spool)  # type: ignore[assignment]

    def on_part_data(self, data: bytes, start: int, end: int) -> None:
        if not self._current_part.file:
            self._count(end - start)
        super().on_part_data(data, start, end)

    def _count(self, size: int) -> None:
        self._text += size
        if self._text > bodies.TEXT:
            raise HTTPException(413, bodies.TOO_MUCH_TEXT)


class _Part(io.RawIOBase):
    """A stretch of the spool. Parts are written one after another, and then each is read whole."""

    def __init__(self, spool: IO[bytes]) -> None:
        self._spool, self._start, self._size = spool, 0, 0

    def write(self, data: bytes) -> int:  # type: ignore[override]
        if not self._size:
            self._start = self._spool.tell()
        self._size += len(data)
        return self._spool.write(data)

    def seek(self, offset: int, whence: int = 0) -> int:
        """The parser rewinds each part, which is where reading starts anyway."""
        return 0

    def readall(self) -> bytes:
        self._spool.seek(self._start)
        return self._spool.read(self._size)
