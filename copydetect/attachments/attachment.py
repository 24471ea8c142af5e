"""A file that was read, and its pictures."""

import hashlib
import io
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Self

from PIL import Image

from copydetect.photos import Photo, decode
from copydetect.signals import Provenance

SIDE = 1600  # pixels of a page or a frame as it is kept: small print stays legible


@dataclass(frozen=True)
class Part:
    """One picture of a file, and where in it: on a `page`, from 1, or at a `second`. A plain photo has neither.

    `paperwork` is a sheet of print, which `follows` another page or doesn't. `words` are checksums of a page's text,
    where the file has that as text.
    """

    digest: str
    size: tuple[int, int]
    page: int | None = None
    second: float | None = None
    paperwork: bool = False
    follows: bool = False
    words: tuple[int, ...] = field(default=(), repr=False, compare=False)

    @property
    def place(self) -> str:
        """Such as "page 2" or "3.5 s"."""
        if self.page:
            return f"page {self.page}"
        return "" if self.second is None else f"{self.second:g} s"

    def may_match(self, other: "Part") -> bool:
        """Not two pages whose texts contradict each other, and not what follows two documents' first pages.

        That is the shop's terms or the back of its till roll, which every customer has.
        """
        own, theirs = set(self.words), set(other.words)
        return not (own - theirs and theirs - own) and not all(one.paperwork and one.follows for one in (self, other))

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        return replace(cls(**stored), size=tuple(stored["size"]), words=tuple(stored["words"]))


def place_fields(part: Part | None, prefix: str = "") -> dict[str, Any]:
    return {f"{prefix}page": part and part.page, f"{prefix}second": part and part.second}


def placed(name: str, part: Part | None) -> str:
    """A file's name with the place in it, such as "letter.pdf, page 2"."""
    return f"{name}, {part.place}" if part and part.place else name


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
class Reading:
    """A file's pages or frames, of which a plain photo has none. `unread` says what they leave out, and why."""

    parts: tuple[Part, ...] = ()
    provenance: Provenance = field(default_factory=Provenance)
    unread: str = ""


@dataclass(frozen=True)
class Attachment:
    """It has at least one picture. That of a plain photo is the file itself."""

    digest: str
    pictures: tuple[Picture, ...]
    reading: Reading = field(default_factory=Reading)

    def photo(self, part: Part | None = None) -> Photo:
        """One of its pages or frames, or else its first picture."""
        wanted = (picture for picture in self.pictures if part and picture.part.digest == part.digest)
        return next(wanted, self.pictures[0]).decoded()


Finding = Picture | Provenance | str  # what a reader yields as it goes; a text tells of something that it left unread
