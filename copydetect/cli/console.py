"""What a command says: results on standard output, and all else on standard error."""

import re
import sys
import warnings
from collections.abc import Iterable
from typing import Any, TextIO

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def progress(iterable: Iterable[Any] | None = None, *, total: int | None = None, label: str = "") -> Any:
    """A tqdm progress bar, which shows only on a terminal."""
    from tqdm import tqdm

    return tqdm(iterable, label, total, leave=False, disable=None, dynamic_ncols=True)


def hush_file_warnings() -> None:
    """The libraries' warnings about users' files, whose faults we name ourselves."""
    warnings.filterwarnings("ignore", module=r"(PIL|openpyxl)\.")


def note(text: str) -> None:
    """A line on standard error."""
    _write(text, sys.stderr)


def say(text: str) -> None:
    """A line of results, on standard output."""
    _write(text, sys.stdout)


def _write(text: str, stream: TextIO) -> None:
    from tqdm import tqdm

    tqdm.write(plain(text), stream)  # above a progress bar, not through it
    stream.flush()


def plain(text: str) -> str:
    """One line that a terminal shows and doesn't obey, whatever a file's name or a field holds."""
    return _CONTROL.sub(lambda found: repr(found[0])[1:-1], text)


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"
