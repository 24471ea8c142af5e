"""Keeps each case's row in step with its photos, pairs and outcome, in the transaction that changes those."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from enum import StrEnum
from typing import Any

import sqlalchemy as sa
from more_itertools import chunked

from copydetect.archive.cases.events import announce_statuses
from copydetect.archive.cases.values import ClaimOutcome, ClaimStatus, ReviewState
from copydetect.archive.database import PAGE, Transaction
from copydetect.archive.rechecks import DUE
from copydetect.archive.schema import candidates, cases, matches, readings, records, settled, steps, unreadable
from copydetect.archive.values import CATALOGUE, Decision
from copydetect.decision import Verdict


class Arrived(StrEnum):
    """How much of what was last sent for a claim has been checked."""

    SOME = "some"  # more may be on its way
    SHORT = "short"  # all that will come, though a file was named that never did
    ALL = "all"


_IDS: Any = sa.bindparam("ids", expanding=True)
_KEYED = ("claim", "customer", "order")
_FIELDS = ("id", "case_id", *_KEYED, "sent", "product", "owner", "amount", "currency", "submitted_at", "added_at")
_UNCOMPARED = sa.exists().where(
    candidates.c.record_id == records.c.id, candidates.c.judgement["verdict"].as_string() == Verdict.UNREADABLE.value
)
_PARTLY_READ = sa.exists().where(readings.c.file_id == records.c.file_id, readings.c.unread != "")
_PHOTOS = sa.select(
    *records.c[(*_FIELDS, "verdict", "to_check", "held")],
    (DUE & ~records.c.quiet).label("due"),
    (_UNCOMPARED & ~records.c.quiet | _PARTLY_READ).label("short"),
).where(records.c.case_id.in_(_IDS))
_UNREAD = sa.select(*unreadable.c[_FIELDS]).where(
    unreadable.c.case_id.in_(_IDS), ~sa.exists().where(records.c.key == unreadable.c.key)
)
_DECISION = ("score", "decision", "reviewer", "decided_at")
_PAIRS = sa.union_all(
    sa.select(*matches.c[("case_id", *_DECISION, "query_id", "reference_id", "found_at")]).where(
        matches.c.case_id.in_(_IDS), matches.c.holds
    ),
    sa.select(records.c.case_id, *settled.c[_DECISION], records.c.id, settled.c.record_id, records.c.added_at)
    .join_from(settled, records)
    .where(records.c.case_id.in_(_IDS), settled.c.holds),
)
# Most cases have nothing but photos, and this spares them two queries.
_MORE = sa.or_(
    *(sa.exists().where(table.c.case_id == records.c.case_id) for table in (unreadable, matches)),
    sa.exists().where(settled.c.record_id == records.c.id),
)
_PHOTOS_AND_MORE = _PHOTOS.add_columns(_MORE.label("more"))
_CASES = (
    sa.select(cases, steps.c.outcome, steps.c.by, steps.c.at)
    .outerjoin_from(cases, steps, steps.c.id == cases.c.step)
    .where(cases.c.id.in_(_IDS))
)


@dataclass
class _Facts:
    """`stored` is the case's row, with its outcome. A new case has none."""

    stored: sa.Row | None = None
    photos: list[sa.Row] = field(default_factory=list)
    unread: list[sa.Row] = field(default_factory=list)
    pairs: list[sa.Row] = field(default_factory=list)


def status_of(*, held: bool, whole: bool) -> ClaimStatus:
    """Of a claim without an outcome."""
    return ClaimStatus.PENDING if held else ClaimStatus.CLEAR if whole else ClaimStatus.INCOMPLETE


def admit(transaction: Transaction, table: sa.Table, rows: list[dict[str, Any]], *, to_check: bool) -> None:
    """Insert submissions, each into its claim's case. Those that are only added make no event."""
    claims = {row["claim"] for row in rows} - {""}
    known = transaction.execute(sa.select(cases.c.claim, cases.c.id).where(cases.c.claim.in_(claims)))
    ids = {row.claim: row.id for row in known}
    for row in rows:
        own = ids.setdefault(row["claim"], row["id"]) if row["claim"] and row["source"] != CATALOGUE else row["id"]
        row["case_id"] = None if row["source"] == CATALOGUE else own
    transaction.insert(table, rows)
    if to_check:  # a photo without a claim is whole by itself
        refresh(transaction, {row["case_id"] for row in rows if row["claim"]}, Arrived.SOME)
    refresh(transaction, {row["case_id"] for row in rows if not (to_check and row["claim"])})


def refresh(transaction: Transaction, ids: Iterable[int | None], arrived: Arrived | None = None) -> None:
    """Work these cases out again, and announce each new status. A case with no photo left goes."""
    for some in chunked(sorted(set(filter(None, ids))), PAGE):
        new, changed, gone, announced = [], [], [], []
        for id, facts in _facts(transaction.connection, some).items():
            if not (facts.photos or facts.unread):
                gone.append(id)
                continue
            row = _row(id, facts, arrived, transaction.now)
            if not facts.stored:
                new.append(row)
            elif _differs(row, facts.stored):
                changed.append(row)
                if row["announced"] != facts.stored.announced:
                    announced.append((row, facts.stored.announced))
        if gone:
            transaction.execute(cases.delete().where(cases.c.id.in_(gone)))
        transaction.insert(cases, new)
        transaction.update(cases, changed)
        announce_statuses(transaction, announced)


def refresh_fields(transaction: Transaction, id: int) -> None:
    """Only the claim's own fields, which leaves its status as it is."""
    facts = _facts(transaction.connection, [id])[id]
    transaction.update(cases, [{"id": id, **_fields(facts)}])


def out_of_step(connection: sa.Connection, ids: Collection[int], now: datetime) -> list[int]:
    """Those of up to a page of cases that `refresh` would change."""
    return [
        id
        for id, facts in _facts(connection, ids).items()
        if not (facts.stored and (facts.photos or facts.unread)) or _differs(_row(id, facts, None, now), facts.stored)
    ]


def _differs(row: dict[str, Any], stored: sa.Row) -> bool:
    return any(value != stored._mapping[name] for name, value in row.items())


def _facts(connection: sa.Connection, ids: Collection[int]) -> dict[int, _Facts]:
    facts: dict[int, _Facts] = defaultdict(_Facts)
    for row in connection.execute(_CASES, {"ids": list(ids)}):
        facts[row.id].stored = row
    for row in connection.execute(_PHOTOS_AND_MORE, {"ids": list(ids)}):
        facts[row.case_id].photos.append(row)
    plain = {id for id, own in facts.items() if own.photos and not any(photo.more for photo in own.photos)}
    for name, query in (("unread", _UNREAD), ("pairs", _PAIRS)) if (others := list(set(ids) - plain)) else ():
        for row in connection.execute(query, {"ids": others}):
            getattr(facts[row.case_id], name).append(row)
    return facts


def _row(id: int, facts: _Facts, arrived: Arrived | None, now: datetime) -> dict[str, Any]:
    stored, photos = facts.stored, facts.photos
    intake = arrived or (stored.intake if stored else Arrived.ALL)
    holding = [pair for pair in facts.pairs if pair.decision != Decision.REJECTED]
    unread = len(facts.unread) + sum(photo.short for photo in photos)
    # Whoever pays on hearing "clear" must not hear it between two photos of a claim, or before a second look.
    busy = intake == Arrived.SOME or any(photo.due or (photo.to_check and not photo.verdict) for photo in photos)
    status = status_of(
        held=bool(holding) or any(photo.held for photo in photos), whole=not (unread or busy or intake == Arrived.SHORT)
    )
    status = ClaimStatus(stored.outcome) if stored and stored.outcome else status
    told = stored.announced if stored else ""
    best = max(holding, key=lambda pair: (pair.score, -pair.query_id, -pair.reference_id), default=None)
    own = {photo.id for photo in photos}
    decisions = [(pair.decided_at, pair.reviewer) for pair in facts.pairs if pair.decision]
    decided_at, reviewer = max(decisions + ([(stored.at, stored.by)] if stored and stored.at else []) or [(None, None)])
    return {
        "id": id,
        **_fields(facts),
        **_queueing(facts, holding, now),
        "intake": str(intake),
        "status": status.value,
        "announced": told if busy and status is ClaimStatus.INCOMPLETE else status.value,
        "finding": _finding(facts.pairs).value,
        "score": best.score if best else 0.0,
        "pairs": len(holding),
        "undecided": sum(not pair.decision for pair in holding),
        "photos": len(photos) + len(facts.unread),
        "unread": unread,
        "unchecked": sum(not (photo.verdict or photo.to_check) for photo in photos),
        "cover": min(own & {best.query_id, best.reference_id} if best else own, default=None),
        "reviewer": reviewer,
        "decided_at": decided_at,
    }


def _fields(facts: _Facts) -> dict[str, Any]:
    """Each from the first photo that has it."""
    sent = sorted([*facts.photos, *facts.unread], key=lambda photo: photo.id)
    first = {
        name: next((photo for photo in sent if photo._mapping[name] not in ("", None)), sent[0])
        for name in (*_KEYED, "product", "owner", "amount", "currency", "submitted_at")
    }
    fields = {name: photo._mapping[name] for name, photo in first.items()}
    submitted_at = fields.pop("submitted_at")
    moment = submitted_at or sent[0].added_at
    return fields | {
        "sent": {name: first[name].sent[name] for name in _KEYED if name in (first[name].sent or {})} or None,
        "search": "\n".join(fields[name] for name in _KEYED).casefold(),
        "stake": fields["amount"] or 0,
        "currency": first["amount"].currency or fields["currency"],
        "moment": moment,
        "dated": bool(submitted_at),
        "week": (moment - timedelta(moment.weekday())).toordinal(),
        "added_at": sent[0].added_at,
    }


def _queueing(facts: _Facts, holding: Sequence[sa.Row], now: datetime) -> dict[str, Any]:
    """An outcome takes a case out of the queue, until a new match holds it or what it waited for has come."""
    stored = facts.stored
    news = [pair.found_at for pair in holding if not pair.decision]
    news += [photo.added_at for photo in facts.photos if photo.held]
    if stored and stored.outcome == ClaimOutcome.WAITING:
        news += [photo.added_at for photo in (*facts.photos, *facts.unread)]
    if stored and stored.outcome:
        news = [moment for moment in news if moment > stored.at]
    if news:
        return {"queued": True, "queued_at": stored.queued_at if stored and stored.queued else now, "waited": None}
    if stored and stored.queued:
        return {"queued": False, "queued_at": stored.queued_at, "waited": (now - stored.queued_at).total_seconds()}
    return {"queued": False, "queued_at": stored and stored.queued_at, "waited": stored and stored.waited}


def _finding(pairs: Sequence[sa.Row]) -> ReviewState:
    decisions = {pair.decision for pair in pairs}
    if Decision.CONFIRMED.value in decisions:
        return ReviewState.CONFIRMED
    return (
        ReviewState.OPEN
        if decisions - {Decision.REJECTED.value}
        else ReviewState.REJECTED
        if pairs
        else ReviewState.NONE
    )
