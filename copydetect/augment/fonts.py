"""Typefaces for drawn paperwork and packaging. They are AugLy's, read without importing it."""

from functools import cache
from importlib.util import find_spec
from pathlib import Path

from PIL import ImageFont

from copydetect.augment.canvas import Rng
from copydetect.errors import CopydetectError

MONOSPACED = ("IBMPlexMono",)
PLAIN = ("IBMPlexSans", "IBMPlexSerif", "OpenSans", "SourceSansPro", "Montserrat", "Titillium", *MONOSPACED)
DISPLAY = (*PLAIN, "PlayfairDisplay", "Raleway", "LeagueSpartan", "Quicksand", "KaushanScript", "Elsie")


def any_face(rng: Rng, families: tuple[str, ...] = PLAIN, *, bold: bool = False) -> Path:
    """Regular or bold, where the family has that weight."""
    faces = _faces(families[rng.integers(len(families))])
    return next((face for face in faces if face.stem.endswith("-Bold" if bold else "-Regular")), faces[0])


def sized(face: Path, size: float) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(face, max(6, round(size)), layout_engine=ImageFont.Layout.BASIC)


@cache
def _faces(family: str) -> list[Path]:
    spec = find_spec("augly")
    if not spec or not spec.origin:
        raise CopydetectError("Drawing paperwork needs AugLy's fonts: install the lifecycle extra.")
    return sorted((Path(spec.origin).parent / "assets" / "fonts").glob(f"{family}-*.ttf"))
