"""The hold rules. They can be saved only from their preview."""

from collections.abc import Sequence
from typing import Annotated, Any

from fastapi import Depends, Form, Request, Response
from fastapi.responses import RedirectResponse
from pydantic import BaseModel, Json, TypeAdapter, ValidationError

from copydetect.archive import HoldRule, Relation
from copydetect.service.access import ADMINS
from copydetect.service.pages.groups import amounts
from copydetect.service.rendering import render, words
from copydetect.service.routing import router
from copydetect.service.state import TheService
from copydetect.signals import SignalKind

pages = router(ADMINS, page=True)
ROUTERS = (pages,)

_DAYS = 30
_RULES = TypeAdapter(list[HoldRule])
_SEVERAL, _SINGLE = ("verdicts", "relations", "signals"), ("min_score", "min_amount", "currency", "altered")

Typed = list[dict[str, Any]]


async def _typed(request: Request) -> Typed:
    """The rules that are switched on. Each field's name ends in its rule's number."""
    form = await request.form()
    return [
        {name: form.getlist(f"{name}.{number}") for name in _SEVERAL}
        | {name: value for name in _SINGLE if (value := form.get(f"{name}.{number}"))}
        for number in form.getlist("rule")
    ]


def _page(request: Request, rules: Sequence[dict[str, Any]], **more: Any) -> Response:
    return render(
        request, "rules.html", rules=rules, relations=list(Relation), signals=list(SignalKind), days=_DAYS, **more
    )


@pages.get("/rules")
def rules_page(request: Request, service: TheService, saved: bool = False) -> Response:
    return _page(request, [rule.model_dump() for rule in service.archive.rules.get()], saved=saved)


@pages.post("/rules/preview")
def preview(request: Request, typed: Annotated[Typed, Depends(_typed)], service: TheService) -> Response:
    try:
        rules = _RULES.validate_python(typed)
    except ValidationError as error:
        cause = error.errors()[0]
        number, *field = cause["loc"][:2]
        where = ", ".join([f"Rule {int(number) + 1}", *(words(str(name)).lower() for name in field)])
        return _page(
            request, typed, status_code=422, complaint=f"{where}: {cause['msg'].removeprefix('Value error, ')}"
        )
    found = service.archive.rules.preview(rules, _DAYS)
    changes = [(cases, amounts(cases)) for cases in (found.newly_held, found.released)]
    return _page(request, typed, preview=found, changes=changes, previewed=_RULES.dump_json(rules).decode())


class Previewed(BaseModel):
    rules: Json[list[HoldRule]]
    recent: bool = False


@pages.post("/rules")
def save(previewed: Annotated[Previewed, Form()], service: TheService) -> Response:
    service.archive.rules.set(previewed.rules, _DAYS if previewed.recent else 0)
    return RedirectResponse("/rules?saved=1", 303)
