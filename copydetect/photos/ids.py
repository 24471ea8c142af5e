"""How a claim, customer, order, product or category is read, from a manifest, a path, a request or a command alike.

`read_id` gives what is stored and shown, and `id_key` what is compared and looked up.
"""

import re
import unicodedata

from copydetect.errors import CopydetectError
from copydetect.photos.claim import check_field

# What people, databases and programs write for "unknown". NA, Nan and Null are left out: they are also names.
_NOTHING = re.compile(
    r"[-–—?]*|NULL|null|\\N|nan|NaN|NaT|None|<NA>|<nil>|none|NONE|#N/[ABD]|#NV"
    r"|(?i:n/a|n\.a\.|unknown|undefined|[(<\[](?:null|none|blank|empty)[)>\]])"
)
_FORMULA_ERROR = re.compile(r"#[¡¿]?[^\W\da-z][^\sa-z]*[!?]|##+|Err:5\d\d")  # #REF!, in any of Excel's languages
_ROUNDED = re.compile(r"\d(?:[.,]\d+)?[Ee]\+\d+")
_INVISIBLE = re.compile("[\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff]")
_ODD_SPACE = re.compile("[\xa0\u2000-\u200a\u202f\u205f\u3000]")
_ADDRESS = re.compile(r"[^\s@<>]+@[^\s@<>]+\.[^\s@<>]+")


def tidy_id(text: str) -> str:
    """`text` without the differences that nobody sees or means. Never fails."""
    text = _ODD_SPACE.sub(" ", _INVISIBLE.sub("", text)).strip()
    if text.startswith('="') and text.endswith('"'):  # ="007" keeps its zeros in Excel
        text = text[2:-1].strip()
    return unicodedata.normalize("NFC", text)


def known_id(text: str) -> str:
    """`tidy_id`, but empty for N/A, #REF! and their like. Never fails, so it also serves for ids that are stored."""
    text = tidy_id(text)
    return "" if means_nothing(text) or _FORMULA_ERROR.fullmatch(text) else text


def read_id(name: str, text: str) -> str:
    """The field `name` of a new claim: `known_id`, or CopydetectError for one that can't be kept."""
    value = known_id(text)
    check_field(name, value)
    if _ROUNDED.fullmatch(value):
        raise CopydetectError(f"a spreadsheet has rounded the {name} to {value}: export that column as text")
    return value


def id_key(text: str) -> str:
    """Equal for two ids that are the same one. Case counts, except in an e-mail address; a line break is a space."""
    text = re.sub(r"\s+", lambda gap: " " if gap[0].strip(" ") else gap[0], tidy_id(text))
    return _ADDRESS.sub(lambda address: address[0].lower(), text) if "@" in text else text


def means_nothing(text: str) -> bool:
    return bool(_NOTHING.fullmatch(text))
