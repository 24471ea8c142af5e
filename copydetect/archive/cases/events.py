"""What the shop is told, and how far each webhook's receiver has got.

An event is written in the transaction that causes it, and numbered from the row of counters that writers lock. So the
numbers follow commit order, and whoever has read one can never be shown a lower one later.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from copydetect.archive.database import Database, Transaction
from copydetect.archive.rows import hashed
from copydetect.archive.schema import cases, events, receivers, state
from copydetect.archive.values import Pair

STATUS_CHANGED, MATCHED = "claim.status_changed", "claim.matched"
_EVENTS = sa.select(*events.c["id", "type", "at", "case_id", "match_id", "data"]).order_by(events.c.id)


@dataclass(frozen=True)
class Event:
    id: int
    type: str
    at: datetime
    case_id: int
    match_id: int | None
    data: dict[str, Any]


def announce_statuses(transaction: Transaction, changes: Sequence[tuple[dict[str, Any], str]]) -> None:
    """Each is a case's row, and the status that was last announced for it."""
    rows = [_row(transaction, STATUS_CHANGED, case, previous=was or None) for case, was in changes if case["claim"]]
    transaction.insert(events, rows)


def announce_matches(transaction: Transaction, pairs: Iterable[Pair]) -> None:
    """Tells the earlier claim of each pair that a later photo matches one of its own."""
    told = [pair for pair in pairs if not pair.ignored]
    earlier = sa.select(cases).where(cases.c.id.in_({pair.original.case_id for pair in told} - {None}))
    by_id = {row.id: row._asdict() for row in transaction.execute(earlier) if row.claim}
    rows = [
        _row(transaction, MATCHED, by_id[pair.original.case_id], match=_match(pair)) | {"match_id": pair.id}
        for pair in told
        if pair.original.case_id in by_id
    ]
    transaction.insert(events, rows)


def _match(pair: Pair) -> dict[str, Any]:
    judged = {"verdict": pair.judgement.verdict.value, "score": pair.judgement.score, "relation": pair.relation.value}
    return {"id": pair.id, "claim": pair.reuse.claim.claim, **judged}


def _row(transaction: Transaction, type: str, case: dict[str, Any], **more: Any) -> dict[str, Any]:
    """It names no customer, since a correction would leave that name behind where `forget` can't find it."""
    data = {"claim": (case["sent"] or {}).get("claim", case["claim"]), "status": case["status"], **more}
    about = {"case_id": case["id"], "owner": case["owner"], "match_id": None}
    return {"id": transaction.next("events"), "type": type, "at": transaction.now, "data": data, **about}


class Events:
    def __init__(self, database: Database) -> None:
        self._database = database

    def after(self, id: int, limit: int, owner: str | None = None) -> list[Event]:
        """The earliest first. With an `owner`, only those of the claims that it was the first to send."""
        query = _EVENTS if owner is None else _EVENTS.where(events.c.owner == owner)
        return [Event(*row) for row in self._database.rows(query.where(events.c.id > id).limit(limit))]

    def of(self, case_id: int) -> list[Event]:
        return [Event(*row) for row in self._database.rows(_EVENTS.where(events.c.case_id == case_id))]

    def subscribe(self, address: str) -> None:
        """An address that is new is due the events from now on."""
        known = sa.select(receivers).where(receivers.c.address == hashed(address))
        if not self._database.rows(known):
            with self._database.write() as transaction:
                if not transaction.execute(known).first():
                    row = {"address": hashed(address), "delivered": transaction.counters["events"]}
                    transaction.insert(receivers, [row])

    def next_for(self, address: str) -> Event | None:
        """The earliest event that a subscribed address has yet to take."""
        return next(iter(self.after(self._database.scalar(_delivered(address)), 1)), None)

    def delivered(self, address: str, id: int) -> None:
        with self._database.write() as transaction:
            transaction.execute(receivers.update().where(receivers.c.address == hashed(address)).values(delivered=id))

    def backlog(self, address: str) -> int:
        """How many events are due to an address, with those that have been forgotten since."""
        return self._database.scalar(sa.select(state.c.events - _delivered(address).scalar_subquery())) or 0


def _delivered(address: str) -> sa.Select:
    return sa.select(receivers.c.delivered).where(receivers.c.address == hashed(address))
