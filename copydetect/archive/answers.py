"""What each photo was told when it joined, so that a claim sent again is told the same."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial
from operator import itemgetter
from typing import Any

import sqlalchemy as sa
from more_itertools import chunked

from copydetect.archive import customers, matches, rechecks, settled
from copydetect.archive.database import PAGE, Database
from copydetect.archive.rows import RECORDS, claim_of, record_of, records_by_id, submission_row
from copydetect.archive.schema import candidates, records, unreadable
from copydetect.archive.values import Answer, Match, Record, verdict_of
from copydetect.decision import Judgement, Verdict
from copydetect.photos import Entry
from copydetect.photos.ids import id_key


class Answers:
    def __init__(self, database: Database) -> None:
        self._database = database

    def store(self, record: Record, found: Sequence[Match], otherwise: Verdict, release: str) -> Answer:
        """Keep the answer and its flagged pairs, and return the answer that stands.

        That is the first, unless the record was due to be checked again: then it gains what is newly found.
        """
        own, ids = records.c.id == record.id, [record.id, *(match.reference.id for match in found)]
        with self._database.write() as transaction:
            held = sa.select(records.c.id, records.c.verdict, rechecks.DUE.label("due")).where(records.c.id.in_(ids))
            rows = {row.id: row for row in transaction.execute(held)}
            kept = tuple(match for match in found if match.reference.id in rows)  # not forgotten in the meantime
            if not (row := rows.get(record.id)):
                return Answer(
                    record.name, record.claim, record.owner, record, verdict_of(kept, otherwise), kept, release
                )
            if row.verdict:
                earlier = _answers(transaction.connection, own)[record.id]
                if not row.due:
                    return earlier
                transaction.execute(candidates.delete().where(candidates.c.record_id == record.id))
                rechecks.done(transaction, record.id)
                kept = _merged(earlier.matches, kept)
            if any(match.judgement.verdict.flagged and match.reference.id not in rows for match in found):
                rechecks.schedule(transaction, own)
            new = [match for match in kept if match.judgement.verdict.flagged and not match.id]
            pairs = {match.reference.id: matches.keep(transaction, record, match, release) for match in new}
            kept = tuple(replace(match, id=pairs.get(match.reference.id, match.id)) for match in kept)
            transaction.insert(candidates, [_candidate_row(record, *ranked) for ranked in enumerate(kept)])
            verdict = verdict_of(kept, otherwise)
            if new or not row.verdict:
                transaction.execute(records.update().where(own).values(verdict=verdict.value, release=release))
            if row.verdict:
                return _answers(transaction.connection, own)[record.id]
        return Answer(record.name, record.claim, record.owner, record, verdict, kept, release)

    def store_unreadable(self, entry: Entry, digest: str, error: str, owner: str, release: str) -> None:
        with self._database.write() as transaction:
            row = submission_row(entry, digest, owner, transaction.now) | {"error": error, "release": release}
            if not transaction.scalar(sa.select(unreadable.c.id).where(unreadable.c.key == row["key"])):
                transaction.insert(unreadable, [row | {"id": transaction.next("records")}])

    def of_record(self, id: int) -> Answer | None:
        with self._database.read() as connection:
            return _answers(connection, records.c.id == id).get(id)

    def of_claim(self, claim: str) -> list[Answer]:
        """In the order of arrival, with the photos that couldn't be read. Empty for an unknown claim."""
        return self._of(lambda table: table.c.claim == key) if (key := id_key(claim)) else []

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
    }


def _answers(connection: sa.Connection, which: sa.ColumnElement[bool]) -> dict[int, Answer]:
    query = sa.select(candidates).join(records, records.c.id == candidates.c.record_id).where(which)
    told = defaultdict(list)
    for candidate in connection.execute(query.order_by(candidates.c.rank)):
        told[candidate.record_id].append(candidate)
    references = records_by_id(connection, {row.reference_id for rows in told.values() for row in rows})
    answers, outcomes = {}, settled.by_record(connection, which)
    for row in connection.execute(RECORDS.where(which)):
        record = record_of(row)
        found = tuple(
            Match.of(record.claim, references[own.reference_id], Judgement.from_json(own.judgement), own.match_id)
            for own in told[row.id]
        )
        decided = tuple(outcomes.get(row.id, ()))
        # Not the stored verdict: the photo that it matched may have been forgotten, before anyone had decided.
        verdict = verdict_of(found, Verdict.INSUFFICIENT if row.verdict == Verdict.INSUFFICIENT else Verdict.DISTINCT)
        ranked = [(found[0].judgement.score if verdict.flagged else -1.0, verdict)]
        _, verdict = max(ranked + [(pair.score, pair.verdict) for pair in decided if pair.told], key=itemgetter(0))
        answers[row.id] = Answer(
            record.name, record.claim, record.owner, record, verdict, found, row.release, settled=decided
        )
    return answers
