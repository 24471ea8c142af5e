"""What each photo was told when it joined, so that a claim sent again is told the same."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from typing import Any

import sqlalchemy as sa
from more_itertools import chunked

from copydetect.archive import customers, matches, rechecks, schema, settled, unchecked
from copydetect.archive.cases import rules, status
from copydetect.archive.cases.events import announce_matches
from copydetect.archive.database import PAGE, Database, Transaction
from copydetect.archive.records import STANDINGS
from copydetect.archive.rows import (
    RECORDS,
    claim_of,
    is_id,
    parts_of,
    parts_row,
    record_of,
    records_by_id,
    submission_row,
)
from copydetect.archive.schema import candidates, records, unreadable
from copydetect.archive.values import Answer, Match, Record, verdict_of
from copydetect.decision import Judgement, Verdict
from copydetect.photos import Entry
from copydetect.photos.ids import id_key

_HELD = STANDINGS.where(records.c.id.in_(sa.bindparam("ids", expanding=True)))
_IGNORED = Judgement(Verdict.DISTINCT, 0.0, reasons=("they share only a picture on the ignore list",))


def heeded(found: Sequence[Match]) -> tuple[Match, ...]:
    """The matches as they are told: an ignored one is distinct, and comes last."""
    ignored = [
        replace(match, judgement=replace(_IGNORED, similarity=match.judgement.similarity), id=None)
        for match in found
        if match.ignored
    ]
    return *(match for match in found if not match.ignored), *ignored


@dataclass(frozen=True)
class Checked:
    """What a record's check found, and its verdict if none of that is flagged.

    A backfill, which has searched the records up to `backfill_to`, holds no claim and sends no event.
    """

    record: Record
    found: Sequence[Match]
    otherwise: Verdict
    release: str
    backfill_to: int = 0


class _Storing:
    """One transaction's answers. What nearly every one of them writes is gathered, and written for all by `finish`."""

    def __init__(self, transaction: Transaction, checks: Sequence[Checked]) -> None:
        ids = {record.id for one in checks for record in (one.record, *(match.reference for match in one.found))}
        self._transaction, self._last_match = transaction, transaction.counters["matches"]
        self._rows = {row.id: row for row in transaction.execute(_HELD, {"ids": list(ids)})}
        self._candidates: list[dict[str, Any]] = []
        self._verdicts: list[dict[str, Any]] = []
        self._answered: set[int] = set()
        self._signalled: list[int] = []
        self._cases: set[int | None] = set()
        self._announces = False

    def add(self, check: Checked) -> Answer | None:
        """None for a record that had an answer, which is to be read back."""
        transaction, rows, own = self._transaction, self._rows, records.c.id == check.record.id
        kept = tuple(match for match in check.found if match.reference.id in rows)  # not forgotten in the meantime
        if not (row := rows.get(check.record.id)):
            return _answer(check.record, kept, check.otherwise, check.release)
        if row.id in self._answered:  # it was sent twice
            return None
        self._answered.add(row.id)
        record = record_of(row)  # either side's fields may have been corrected in the meantime
        kept = tuple(_related(record, record_of(rows[match.reference.id]), match) for match in kept)
        quiet = bool(check.backfill_to) and (row.quiet or not row.verdict)
        if row.quiet and not quiet:
            unchecked.hold(transaction, [row.case_id])
        if row.verdict:
            if not row.due:
                return None
            kept = _merged(_told(transaction.connection, own, {record.id: record})[record.id], kept)
            transaction.execute(candidates.delete().where(candidates.c.record_id == record.id))
            rechecks.done(transaction, record.id)
        if any(match.judgement.verdict.flagged and match.reference.id not in rows for match in check.found):
            rechecks.schedule(transaction, own)
        new = [match for match in kept if match.judgement.verdict.flagged and not match.id]
        pairs = {pair.reference.id: pair for pair in matches.keep(transaction, record, new, check.release, quiet=quiet)}
        kept = tuple(pairs.get(match.reference.id, match) for match in kept)
        self._candidates += [_candidate_row(record, *ranked) for ranked in enumerate(kept)]
        answer = _answer(record, kept, check.otherwise, check.release)
        if new or not row.verdict:
            searched = check.backfill_to or transaction.counters["records"]
            reach = {"quiet": quiet, "checked_to": row.checked_to if row.verdict or row.to_check else searched}
            self._verdicts.append({"id": record.id, "verdict": answer.verdict.value, "release": check.release, **reach})
        if record.signals and not (row.verdict or quiet):
            self._signalled.append(record.id)
        self._cases |= {record.case_id, *(match.reference.case_id for match in new)}
        self._announces |= bool(new) and not quiet
        return None if row.verdict else answer

    def finish(self) -> None:
        transaction = self._transaction
        transaction.insert(candidates, self._candidates)
        transaction.update(records, self._verdicts)
        if self._signalled:
            rules.apply_signals(transaction, records.c.id.in_(self._signalled))
        status.refresh(transaction, self._cases)
        if self._announces:
            live = sa.and_(schema.matches.c.id > self._last_match, ~schema.matches.c.quiet)
            announce_matches(transaction, matches.pairs_where(transaction.connection, live))


class Answers:
    def __init__(self, database: Database) -> None:
        self._database = database

    def store(self, *checks: Checked) -> list[Answer]:
        """Keep each record's answer and its flagged pairs, in one transaction, and return the answers that stand.

        That is a record's first, unless it was due to be checked again: then it gains what is newly found.
        """
        with self._database.write() as transaction:
            storing = _Storing(transaction, checks)
            answers = [storing.add(check) for check in checks]
            storing.finish()
            return [
                answer or _answers(transaction.connection, records.c.id == check.record.id)[check.record.id]
                for check, answer in zip(checks, answers, strict=True)
            ]

    def hold(self, record: Record) -> None:
        """Treat as live what a backfill has found in its claim."""
        with self._database.write() as transaction:
            unchecked.hold(transaction, [record.case_id or 0])

    def store_unreadable(self, entry: Entry, digest: str, error: str, owner: str, release: str) -> None:
        with self._database.write() as transaction:
            row = submission_row(entry, digest, owner, transaction.now) | {"error": error, "release": release}
            if not transaction.scalar(sa.select(unreadable.c.id).where(unreadable.c.key == row["key"])):
                status.admit(transaction, unreadable, [row | {"id": transaction.next("records")}], to_check=True)

    def of_record(self, id: int) -> Answer | None:
        with self._database.read() as connection:
            return _answers(connection, records.c.id == id).get(id)

    def of_claim(self, claim: str) -> list[Answer]:
        """In the order of arrival, with the photos that couldn't be read. Empty for an unknown claim."""
        return self._of(lambda table: table.c.claim == key) if (key := id_key(claim)) else []

    def of_case(self, id: int) -> list[Answer]:
        return self._of(lambda table: table.c.case_id == id) if is_id(id) else []

    def of_customer(self, customer: str) -> list[Answer]:
        """The same for every photo that forgetting the customer would take."""
        if not (key := id_key(customer)):
            return []
        claims = chunked(customers.claims_of(self._database, key), PAGE)
        return self._of(partial(customers.named, key), *(partial(customers.unnamed_in, some) for some in claims))

    def _of(self, *conditions: Callable[[sa.Table], sa.ColumnElement[bool]]) -> list[Answer]:
        never_read = ~sa.exists().where(records.c.key == unreadable.c.key)
        found: dict[int, Answer] = {}
        with self._database.read() as connection:
            for which in conditions:
                found |= _answers(connection, which(records))
                for row in connection.execute(sa.select(unreadable).where(which(unreadable), never_read)):
                    claimed = claim_of(row)
                    found[row.id] = Answer(
                        row.name, claimed, row.owner, None, Verdict.UNREADABLE, (), row.release, row.error
                    )
        return [found[id] for id in sorted(found)]

    def counts(self, since: datetime | None = None) -> dict[Verdict, int]:
        """How many of the photos added since then got each verdict."""
        judged = sa.select(records.c.verdict, sa.func.count()).where(records.c.verdict.is_not(None))
        failed = sa.select(sa.func.count()).select_from(unreadable)
        if since:
            judged, failed = judged.where(records.c.added_at >= since), failed.where(unreadable.c.added_at >= since)
        found = {Verdict(name): count for name, count in self._database.rows(judged.group_by(records.c.verdict))}
        return dict.fromkeys(Verdict, 0) | found | {Verdict.UNREADABLE: self._database.scalar(failed)}


def _answer(record: Record, found: Sequence[Match], otherwise: Verdict, release: str) -> Answer:
    told = heeded(found)
    sent = record.name, record.claim, record.owner, record
    return Answer(*sent, verdict_of(told, otherwise), told, release, signals=record.signals, unread=record.unread)


def _related(query: Record, reference: Record, match: Match) -> Match:
    reference = reference.showing(match.reference.part)
    return Match.of(query.claim, reference, match.judgement, ignored=match.ignored, part=match.part)


def _merged(earlier: Sequence[Match], found: Sequence[Match]) -> tuple[Match, ...]:
    """A match that was flagged stays as it was. Candidates that were judged distinct make room for it."""
    flagged = {match.reference.id: match for match in earlier if match.judgement.verdict.flagged}
    merged = [*flagged.values(), *(match for match in found if match.reference.id not in flagged)]
    merged.sort(key=lambda match: (not match.judgement.verdict.flagged, -match.judgement.score))
    distinct = [match for match in merged if match.compared and not match.judgement.verdict.flagged]
    surplus = {match.reference.id for match in distinct[::-1][: len(merged) - len(found)]}
    return tuple(match for match in merged if match.reference.id not in surplus)


def _candidate_row(record: Record, rank: int, match: Match) -> dict[str, Any]:
    return {
        "record_id": record.id,
        "rank": rank,
        "reference_id": match.reference.id,
        "judgement": match.judgement.to_json(),
        "match_id": match.id,
        "parts": parts_row(match),
    }


def _told(
    connection: sa.Connection, which: sa.ColumnElement[bool], askers: dict[int, Record]
) -> dict[int, list[Match]]:
    """The stored candidates of the `askers`, which are the records that fit `which`."""
    query = (
        sa.select(candidates, schema.matches.c.ignored)
        .join(records, records.c.id == candidates.c.record_id)
        .outerjoin(schema.matches, schema.matches.c.id == candidates.c.match_id)
    )
    rows = connection.execute(query.where(which).order_by(candidates.c.rank)).all()
    references, told = records_by_id(connection, {row.reference_id for row in rows}), defaultdict(list)
    for row in rows:
        claim, judgement = askers[row.record_id].claim, Judgement.from_json(row.judgement)
        own, other = parts_of(row)
        reference = references[row.reference_id].showing(other)
        told[row.record_id].append(
            Match.of(claim, reference, judgement, id=row.match_id, ignored=row.ignored, part=own)
        )
    return told


def _answers(connection: sa.Connection, which: sa.ColumnElement[bool]) -> dict[int, Answer]:
    rows = connection.execute(RECORDS.where(which)).all()
    askers = {row.id: record_of(row) for row in rows}
    answers, told, outcomes = {}, _told(connection, which, askers), settled.by_record(connection, which)
    for row in rows:
        record, found = askers[row.id], heeded(told[row.id])
        decided = tuple(outcomes.get(row.id, ()))
        # Not the stored verdict: the photo that it matched may have been forgotten, before anyone had decided.
        otherwise = Verdict.INSUFFICIENT if row.verdict == Verdict.INSUFFICIENT else Verdict.DISTINCT
        verdict = verdict_of(found, otherwise, decided)
        answers[row.id] = replace(_answer(record, (), verdict, row.release), matches=found, settled=decided)
    return answers
