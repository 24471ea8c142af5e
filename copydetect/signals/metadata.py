"""Signals from EXIF, XMP and PNG text. Fields are picked by name, and none of the names is of a location."""

import html
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime

from PIL import ExifTags, Image

from copydetect.signals.programs import model_use, named_programs, shown
from copydetect.signals.signal import Provenance, Signal, SignalKind

_TAG = ExifTags.Base
# A property is an attribute, an element, or an element with a resource. Files' XMP is often too broken to parse.
_XMP_PROPERTY = re.compile(
    r":(CreatorTool|softwareAgent|Software|Credit|DigitalSourceType|DigitalSourceFileType|AISystemUsed"
    r"|DateTimeOriginal|DateCreated)(?:=[\"']|>|\s{1,40}rdf:resource=[\"'])([^\"'<]{1,300})"
)
_PARAMETERS = {
    "Stable Diffusion": re.compile(r"\bSteps: \d+, (?:Sampler|CFG scale|Seed): "),
    "ComfyUI": re.compile(r'"class_type": ?"\w{0,40}(?:Sampler|CheckpointLoader|UNETLoader|CLIPTextEncode)'),
    "SwarmUI": re.compile(r'"sui_image_params"'),
    "Midjourney": re.compile(r" Job ID: [0-9a-f]{8}-[0-9a-f]{4}-"),
}
_PARAMETER_CHUNKS = {"invokeai_metadata": "InvokeAI", "sd-metadata": "InvokeAI", "fooocus_scheme": "Fooocus"}
_TIME = re.compile(r"\s*(\d{4})[:-](\d\d)[:-](\d\d)(?:[ T](\d\d):(\d\d))?")
_LONGEST = 2**20  # characters of a field that are searched


def of_image(image: Image.Image) -> Provenance:
    """Of one that is loaded, as a PNG's text may follow its pixels."""
    exif = _exif(image)
    texts = {key: _text(value) for key, value in image.info.items() if key not in ("exif", "icc_profile", "xmp")}
    names = [exif.get(_TAG.Software, ""), exif.get(_TAG.ProcessingSoftware, "")]
    names += [texts.get(key, "") for key in ("Software", "comment")]
    signals = [*_parameters([*texts.values(), *exif.values()]), *named_programs(names)]
    signals += [_holds_parameters(name) for chunk, name in _PARAMETER_CHUNKS.items() if chunk in texts]
    own = Provenance(tuple(signals), _time(exif.get(_TAG.DateTimeOriginal, "")))
    xmp = of_xmp(_text(image.info.get("xmp") or image.info.get("XML:com.adobe.xmp")))
    return Provenance.joined([Provenance(xmp.signals, () if own.taken else xmp.taken), own])


def of_xmp(packet: str) -> Provenance:
    signals: list[Signal] = []
    taken: tuple[datetime, ...] = ()
    for name, escaped in _XMP_PROPERTY.findall(packet):
        value = html.unescape(escaped).strip()
        if name.startswith("DigitalSource"):
            if use := model_use(value):
                signals.append(Signal(SignalKind.GENERATED, f"IPTC's digital source type says that {use}"))
        elif name == "AISystemUsed":
            if value:
                signals.append(Signal(SignalKind.GENERATED, f"IPTC's metadata names the model {shown(value)}"))
        elif name.startswith("Date"):
            taken = taken or _time(value)
        else:
            named = named_programs([value])
            signals += [one for one in named if name != "Credit" or one.kind is SignalKind.GENERATED]
    return Provenance.joined([Provenance((*signals, *_parameters([packet])), taken)])


def _exif(image: Image.Image) -> dict[int, str]:
    found: dict[int, str] = {}
    with suppress(Exception):  # broken EXIF, which viewers ignore
        exif = image.getexif()
        # ComfyUI keeps its graph in a WebP's make and model.
        for tag in (_TAG.Software, _TAG.ProcessingSoftware, _TAG.ImageDescription, _TAG.Make, _TAG.Model):
            found[tag] = _text(exif.get(tag))
        details = exif.get_ifd(ExifTags.IFD.Exif)
        for tag in (_TAG.DateTimeOriginal, _TAG.UserComment):
            found[tag] = _text(details.get(tag))
    return found


def _text(value: object) -> str:
    """Without NULs, UTF-16 of either order reads as ASCII does."""
    if isinstance(value, bytes):
        value = value[:_LONGEST].decode(errors="ignore")
    return value[:_LONGEST].replace("\0", "") if isinstance(value, str) else ""


def _parameters(texts: list[str]) -> Iterator[Signal]:
    return (_holds_parameters(name) for name, pattern in _PARAMETERS.items() if any(map(pattern.search, texts)))


def _holds_parameters(generator: str) -> Signal:
    return Signal(SignalKind.GENERATED, f"the file holds the parameters of {generator}")


def _time(text: str) -> tuple[datetime, ...]:
    if found := _TIME.match(text):
        year, month, day, hour, minute = found.groups()
        with suppress(ValueError):  # such as 0000:00:00
            return (datetime(int(year), int(month), int(day), int(hour or 23), int(minute or 59)),)
    return ()
