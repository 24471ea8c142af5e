"""The programs and source types that make a signal.

Only listed programs count: the same fields hold firmware, phones' versions, scanners, viewers and image libraries.
"""

import re
from collections.abc import Iterable, Iterator

from copydetect.signals.signal import Signal, SignalKind

_GENERATORS = re.compile(
    r"\b(?:adobe[ _]firefly|dall[-·. ]?e|midjourney|stable ?diffusion|novelai|comfyui|invokeai|fooocus|ideogram"
    r"|leonardo\.ai|chatgpt|gpt-(?:4o|image)|bing image creator|draw things|image playground|with google ai)\b",
    re.IGNORECASE,
)
_EDITORS = re.compile(
    r"\b(?:photoshop|lightroom|camera raw|imageready|adobe (?:express|fireworks|premiere|after effects)|gimp|krita"
    r"|affinity|pixelmator|photomator|paint\.net|paint ?shop|photo-paint|photopea|pixlr|canva|fotor|befunky|picmonkey"
    r"|picnik|snapseed|picsart|facetune|faceapp|meitu|airbrush|touchretouch|photoroom|photodirector|photoscape"
    r"|photofiltre|photoimpact|photo ?editor|polarr|vsco|afterlight|aviary|luminar|capture one|darktable|rawtherapee"
    r"|dxo|on1 photo|topaz|inpaint|procreate|ibis ?paint|capcut|inshot|imovie|final cut|davinci resolve"
    r"|aperture \d|digital photo professional|filterstorm|photogene|phototoaster|photowizard|turbo photo"
    r"|sejda|pdfescape|pdffiller)(?![a-z])",
    re.IGNORECASE,
)
# From https://cv.iptc.org/newscodes/digitalsourcetype/. Its other terms need no model, or cover any phone's camera.
_SOURCE_TYPES = {
    "trainedalgorithmicmedia": "a model made it",
    "compositewithtrainedalgorithmicmedia": "a model altered it",
    "compositesynthetic": "a model made a part of it",
}
_LONGEST = 80  # characters of a name that are shown


def model_use(source_type: str) -> str | None:
    """What an IPTC digital source type says that a model did, if anything."""
    return _SOURCE_TYPES.get(source_type.strip().rpartition("/")[2].lower())


def named_programs(names: Iterable[str], says: str = "the metadata names", caveat: str = "") -> Iterator[Signal]:
    for name in names:
        for kind, known in ((SignalKind.GENERATED, _GENERATORS), (SignalKind.EDITED, _EDITORS)):
            if found := known.search(name):
                # A longer text is a comment, and may say anything else too.
                yield Signal(kind, f"{says} {shown(name if len(name) <= _LONGEST else found[0])}{caveat}")
                break


def shown(text: str) -> str:
    """A file's own words as one short, printable line."""
    return " ".join("".join(letter if letter.isprintable() else " " for letter in text[:_LONGEST]).split())
