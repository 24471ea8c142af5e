"""How values are written for people, in the report and on the review pages alike."""

import re
from collections.abc import Callable
from datetime import datetime, time
from typing import Any

from markupsafe import Markup

from copydetect.photos.money import written

_WEB_ADDRESS = re.compile(r"""((?<![\w:/])https?://[^\s<>"]*[^\s<>"'.,;:!?)\]])""", re.IGNORECASE)
_LINK = Markup('<a href="{0}" target="_blank" rel="noopener noreferrer">{0}</a>')


def counted(number: int, one: str, many: str = "") -> str:
    return f"{number:,} {one if number == 1 else many or one + 's'}"


def is_date(moment: datetime) -> bool:
    """A date that came without a time is kept as midnight in UTC. It is that day everywhere."""
    return moment.time() == time.min


def moment(when: datetime) -> str:
    return when.strftime("%Y-%m-%d" if is_date(when) else "%Y-%m-%d %H:%M UTC")


def linked(text: str) -> Markup:
    """Users' text as HTML, with a link for each http or https address in it."""
    parts = _WEB_ADDRESS.split(text)
    return Markup().join(_LINK.format(part) if number % 2 else part for number, part in enumerate(parts))


FILTERS: dict[str, Callable[..., Any]] = {each.__name__: each for each in (counted, is_date, moment, linked, written)}
