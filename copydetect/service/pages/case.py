"""The page of one claim: decisions on its groups, its outcome, and corrections of its fields."""

from collections.abc import Sequence
from typing import Annotated, Any

from fastapi import Form, HTTPException, Query, Request, Response
from fastapi.responses import RedirectResponse
from more_itertools import flatten, map_reduce
from pydantic import ValidationError

from copydetect.archive import Archive, CaseFilter, CaseStep, ClaimOutcome, Decision, MatchFilter, Pair, Review, Stale
from copydetect.photos import Claim
from copydetect.photos.corrections import corrected
from copydetect.service.access import REVIEWERS, Caller
from copydetect.service.api.inputs import Correction
from copydetect.service.fields import Note, Text
from copydetect.service.pages.graph import Graph
from copydetect.service.pages.groups import Matched, cases_of, held
from copydetect.service.pages.navigation import ClaimList
from copydetect.service.pages.notices import Back, LastStep, StepId, TheNotice, undone
from copydetect.service.pages.pair import undone_note
from copydetect.service.pages.pictures import ends
from copydetect.service.pages.queue import next_address
from copydetect.service.pages.rings import MOST_PAIRS, Ring
from copydetect.service.rendering import render, words
from copydetect.service.routing import Id, router
from copydetect.service.state import Service, TheService

pages = router(REVIEWERS, page=True)
ROUTERS = (pages,)

_CORRECTABLE = ("customer", "order", "product", "category", "amount", "currency", "submitted_at", "ordered_at")
_EXAMPLES = {"amount": "Write it like 1249.00 EUR.", "currency": "Write its code, such as EUR."}
_EXAMPLES |= dict.fromkeys(("submitted_at", "ordered_at"), "Write it like 2026-03-04.")
_OTHER_CLAIMS = 8

Asked = Annotated[ClaimList, Query()]
# Ids of pairs or cases, each with that of the review or outcome which the page showed, or 0: "12-0 13-7".
Shown = Annotated[str, Form(pattern=r"^(\d{1,9}-\d{1,9}( |$))*$")]


def _replaced(shown: str) -> dict[int, int | None]:
    return {int(id): int(step) or None for id, _, step in (each.partition("-") for each in shown.split())}


@pages.get("/cases/{id}")
def case_page(
    request: Request, id: Id, listing: Asked, service: TheService, caller: Caller, notice: TheNotice
) -> Response:
    return _page(request, id, listing, service, caller.name, notice=notice)


def _page(request: Request, id: int, listing: ClaimList, service: Service, reviewer: str, **more: Any) -> Response:
    archive = service.archive
    if not archive.cases.get(id):
        raise HTTPException(404, "This claim isn’t in the archive. It may have been forgotten.")
    service.detector.complete_signals(id)
    case, answers = archive.cases.take(id, reviewer), archive.answers.of_case(id)
    matched = Matched.of(archive, answers)
    ring = Ring.around(archive, claim=case.claim, customer=case.customer, record=case.cover or 0)
    cases = cases_of(archive, [*matched.records, *ring.records])
    alike, theirs = matched.held_alike(case, cases), CaseFilter(customer=case.customer, sort="newest")
    history, ignored = _history(archive, id, matched.pairs), MatchFilter(ignored=True, claim=case.claim)
    values: dict[str, Any] = {
        "case": case,
        "claim": _fields([answer.claim for answer in answers]),
        "matched": matched,
        "remarked": [answer for answer in answers if answer.signals or answer.unread],
        "wrappers": [
            [record.showing(part) for part in archive.readings.parts(record)]
            for answer in answers
            if (record := answer.record) and record.part
        ],
        "settled": [(answer.record, pair) for answer in answers for pair in answer.settled],
        "ignored": {end.id for pair in archive.matches.page(ignored, limit=MOST_PAIRS) for end in ends(pair)},
        "cases": cases,
        "alike": alike,
        "alike_held": held(alike),
        "ring": ring,
        "ring_held": held(cases[id] for id in cases.keys() & {record.case_id for record in ring.records}),
        "graph": Graph.of(ring, claim=case.claim) if len(ring.pairs) > 1 else None,
        "theirs": archive.cases.page(theirs, limit=_OTHER_CLAIMS) if case.customer else [],
        "their_total": archive.cases.count(theirs) if case.customer else 0,
        "history": history,
        "note": undone_note([step for step, _ in history], reviewer),
        "correctable": _CORRECTABLE,
        "listing": listing,
    }
    return render(request, "case.html", **values | more)


def _fields(claims: Sequence[Claim]) -> Claim:
    """Each from the first photo that has it: an export may fill in only one of a claim's rows."""
    last_first = claims[::-1]
    values: dict[str, Any] = {
        name: value
        for claim in last_first
        for name in _CORRECTABLE
        if (value := getattr(claim, name)) not in (None, "")
    }
    return Claim(**values, extra={name: text for claim in last_first for name, text in claim.extra.items() if text})


def _history(archive: Archive, id: int, pairs: Sequence[Pair]) -> list[tuple[Review | CaseStep, int]]:
    """Oldest first. Reviews that were made together stand as one, with their number."""
    histories = archive.reviews.histories({pair.id for pair in pairs})
    together = map_reduce(flatten(histories.values()), lambda review: (review.at, review.reviewer))
    steps: list[tuple[Review | CaseStep, int]] = [(reviews[0], len(reviews)) for reviews in together.values()]
    return sorted([*steps, *((step, 0) for step in archive.history.of(id))], key=lambda each: each[0].at)


@pages.post("/cases/{id}/review/{decision}")
def decide_group(
    request: Request,
    id: Id,
    decision: Decision,
    listing: Asked,
    service: TheService,
    caller: Caller,
    pairs: Shown,
    without: Annotated[list[int], Form(default_factory=list)],
    note: Annotated[Note, Form()] = "",
) -> Response:
    """`without` are the photos that the reviewer has left out."""
    replaced = _replaced(pairs)
    for pair in map(service.pair, list(replaced) if without else []):
        if {pair.query.id, pair.reference.id} & set(without):
            del replaced[pair.id]
    if not replaced:
        complaint = "Every match was left out, so nothing was decided."
        return _page(request, id, listing, service, caller.name, status_code=422, complaint=complaint, note=note)
    try:
        first, *others = service.archive.reviews.decide_all(replaced, decision, caller.name, note)
    except Stale as stale:
        return _page(request, id, listing, service, caller.name, status_code=409, complaint=str(stale), note=note)
    here = listing.address_of(id)
    return LastStep("pair", first.match_id, first.id, 1 + len(others), here).leading_to(here)


@pages.post("/cases/{id}/outcome")
def set_outcome(
    request: Request,
    id: Id,
    listing: Asked,
    service: TheService,
    caller: Caller,
    outcome: Annotated[ClaimOutcome, Form()],
    replaces: StepId = 0,
    also: Shown = "",
    note: Annotated[Note, Form()] = "",
) -> Response:
    try:
        steps = service.archive.history.set_outcome(
            {id: replaces or None} | _replaced(also), outcome, caller.name, note
        )
    except Stale as stale:
        return _page(request, id, listing, service, caller.name, status_code=409, complaint=str(stale), note=note)
    own, here = next(step for step in steps if step.case_id == id), listing.address_of(id)
    then = next_address(service.archive, caller.name, listing, id) if listing.status in ("queue", "decided") else here
    return LastStep("case", id, own.id, len(steps), here).leading_to(then)


@pages.post("/cases/{id}/undo")
def undo_outcome(id: Id, service: TheService, caller: Caller, step: StepId, back: Back = "") -> Response:
    service.archive.history.undo(step, caller.name)
    return undone(back or f"/cases/{id}")


@pages.post("/cases/{id}/correct")
def correct(
    request: Request,
    id: Id,
    listing: Asked,
    service: TheService,
    caller: Caller,
    field: Annotated[str, Form(pattern=f"^({'|'.join(_CORRECTABLE)})$")],
    value: Annotated[Text, Form()] = "",
) -> Response:
    if (changes := _read(field, value)) is None:
        complaint = f"{words(field)}: “{value}” can’t be read, or reads in two ways. {_EXAMPLES.get(field, '')}"
        typed = {"field": field, "value": value}
        return _page(request, id, listing, service, caller.name, status_code=422, complaint=complaint, typed=typed)
    service.archive.history.correct(id, changes, caller.name)
    return RedirectResponse(listing.address_of(id), 303)


def _read(field: str, value: str) -> dict[str, Any] | None:
    """None unless the value can be read. The API would keep it as text, and clear the field."""
    try:
        changes = Correction.model_validate({field: value}).changes()
    except ValidationError:
        return None
    return None if value and getattr(corrected(Claim(), changes), field) in (None, "") else changes
