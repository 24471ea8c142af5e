"""A file that was read, and its pictures."""

import hashlib
import io
from dataclasses import asdict, dataclass, field
from typing import Any, Self

from PIL import Image

from copydetect.photos import Photo, decode
from copydetect.signals import Provenance

SIDE = 1600  # pixels of a page or a frame as it is kept: small print stays legible


@dataclass(frozen=True)
class Part:
    """One picture of a file, and where in it: on a `page`, from 1, or at a `second`. A plain photo has neither.

    `paperwork` is a page of print, and `words` are checksums of its text, where the file has that as text.
    """

    digest: str
    size: tuple[int, int]
    page: int | None = None
    second: float | None = None
    paperwork: bool = False
    words: tuple[int, ...] = field(default=(), repr=False)

    @property
    def place(self) -> str:
        """Such as "page 2" or "3.5 s"."""
        if self.page:
            return f"page {self.page}"
        return "" if self.second is None else f"{self.second:g} s"

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        return cls(**stored | {"size": tuple(stored["size"]), "words": tuple(stored["words"])})


@dataclass(frozen=True)
class Picture:
    """`data` is a file that `decode` reads, and `photo` what it gives, if that is at hand."""

    part: Part
    data: bytes = field(repr=False)
    photo: Photo | None = field(default=None, repr=False, compare=False)

    @classmethod
    def of(cls, image: Image.Image, **where: Any) -> Self:
        file = io.BytesIO()
        image.save(file, "JPEG", quality=92)
        data = file.getvalue()
        return cls(Part(hashlib.sha256(data).hexdigest(), image.size, **where), data)

    def decoded(self) -> Photo:
        return self.photo or decode(self.data)


@dataclass(frozen=True)
class Attachment:
    """It has at least one picture. `unread` says what of the file they leave out, if anything, and why."""

    digest: str
    pictures: tuple[Picture, ...]
    provenance: Provenance = field(default_factory=Provenance)
    unread: str = ""


Finding = Picture | Provenance | str  # what a reader yields as it goes; a text tells of something that it left unread
