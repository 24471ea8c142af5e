"""The notice of a reviewer's last step, with its Undo.

The step is named in a cookie and not in the address, so that Back never offers to undo an older one.
"""

import re
from dataclasses import dataclass
from typing import Annotated, Literal
from urllib.parse import quote, unquote

from fastapi import Depends, Form, Request, Response
from fastapi.responses import RedirectResponse
from pydantic import AfterValidator

from copydetect.archive import Archive
from copydetect.reports.wording import counted
from copydetect.service.access import Caller
from copydetect.service.rendering import label, own_page, words
from copydetect.service.state import TheService

_COOKIE = "copydetect_last_step"
_STEP = re.compile(r"(pair|case|ignored)\.(\d{1,9})\.(\d{1,9})\.(\d{1,9})\.(.*)")

Back = Annotated[str, AfterValidator(lambda address: address and own_page(address)), Form()]
StepId = Annotated[int, Form(ge=0, lt=2**31)]  # of a review or an outcome, and 0 for none


@dataclass(frozen=True)
class LastStep:
    """`step` is the review or the outcome of the pair or case `id`, and of `count` in all, made on `page`."""

    kind: Literal["pair", "case", "ignored"]
    id: int
    step: int
    count: int
    page: str

    def leading_to(self, address: str) -> Response:
        response = RedirectResponse(f"{address}{'&' if '?' in address else '?'}done=1", 303)
        value = f"{self.kind}.{self.id}.{self.step}.{self.count}.{quote(self.page, safe='')}"
        response.set_cookie(_COOKIE, value, httponly=True, samesite="lax")
        return response


@dataclass(frozen=True)
class Notice:
    did: str
    what: str
    undo: str  # the form's address
    step: int
    page: str


def forget_last_step(response: Response) -> Response:
    response.delete_cookie(_COOKIE)
    return response


def undone(page: str) -> Response:
    return forget_last_step(RedirectResponse(page, 303))


def _notice(request: Request, service: TheService, caller: Caller) -> Notice | None:
    found = _STEP.fullmatch(request.cookies.get(_COOKIE, ""))
    if not found or "done" not in request.query_params:
        return None
    id, step, count = map(int, found.group(2, 3, 4))
    told = _TELLERS[found[1]](service.archive, caller.name, id, step, count)
    return Notice(*told, step, own_page(unquote(found[5]))) if told else None


def _of_pair(archive: Archive, reviewer: str, id: int, step: int, count: int) -> tuple[str, str, str] | None:
    pair = archive.matches.get(id)
    if not pair or not pair.decision or (pair.review, pair.reviewer) != (step, reviewer):
        return None
    what = counted(count, "pair") if count > 1 else f"{label(pair.reuse)} and {label(pair.original)}"
    return words(pair.decision), what, f"/pairs/{id}/undo"


def _of_case(archive: Archive, reviewer: str, id: int, step: int, count: int) -> tuple[str, str, str] | None:
    case = archive.cases.get(id)
    if not case or (case.step, case.reviewer) != (step, reviewer):
        return None
    others = f" and {counted(count - 1, 'other claim')}" if count > 1 else ""
    return words(case.status), label(case) + others, f"/cases/{id}/undo"


def _of_ignored(archive: Archive, reviewer: str, id: int, step: int, count: int) -> tuple[str, str, str] | None:
    entry = archive.ignored.get(id)
    if not entry or entry.by != reviewer:
        return None
    return "On the ignore list", f"{counted(entry.pairs, 'pair')} cleared", f"/ignored/{id}/remove"


_TELLERS = {"pair": _of_pair, "case": _of_case, "ignored": _of_ignored}

TheNotice = Annotated[Notice | None, Depends(_notice)]
