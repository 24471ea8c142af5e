"""What reviewers decided. Nothing is overwritten: an undo is one more step in a pair's history."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import asdict, replace
from datetime import datetime
from typing import TypeVar

import sqlalchemy as sa
from more_itertools import chunked, map_reduce

from copydetect.archive.cases import status
from copydetect.archive.cases.values import CaseStep
from copydetect.archive.database import PAGE, Database, Transaction
from copydetect.archive.errors import NotFound, Stale
from copydetect.archive.rows import is_id, mention_of
from copydetect.archive.schema import matches, reviews, steps, tokens
from copydetect.archive.values import ANY, Decision, Replaces, Review, Role

Step = TypeVar("Step", Review, CaseStep)


class Reviews:
    def __init__(self, database: Database) -> None:
        self._database = database

    def decide(
        self, match_id: int, decision: Decision, reviewer: str, note: str = "", replaces: Replaces = ANY
    ) -> Review:
        return self.decide_all({match_id: replaces}, decision, reviewer, note)[0]

    def decide_all(
        self, pairs: Mapping[int, Replaces], decision: Decision, reviewer: str, note: str = ""
    ) -> list[Review]:
        """One decision for all these pairs, or for none: raises Stale if one has been reviewed since it was seen."""
        with self._database.write() as transaction:
            histories = _histories(transaction.connection, pairs)
            for id, replaces in pairs.items():
                _require_current(id, histories[id], replaces)
            batch, now = transaction.counters["reviews"] + 1, transaction.now
            made = [
                Review(transaction.next("reviews"), id, Decision(decision), reviewer, note, now, batch=batch)
                for id in pairs
            ]
            _append(transaction, made, histories)
        return made

    def undo(self, match_id: int, reviewer: str) -> Review:
        """Take back the latest decision that still stands, whoever made it."""
        with self._database.write() as transaction:
            histories = _histories(transaction.connection, [match_id])
            if not standing(histories[match_id]):
                raise Stale(f"Match {match_id} has no decision to undo.")
            return _undo(transaction, histories, reviewer)[0]

    def undo_own(self, review_id: int, reviewer: str) -> list[Review]:
        """Take back a review and those made with it, where they still stand. Returns those."""
        with self._database.write() as transaction:
            made = _get(transaction.connection, review_id)
            if made and made.reviewer != reviewer:
                raise Stale(f"That decision is {made.reviewer}’s, and only they can undo it.")
            if not (taken := _still_standing(transaction.connection, made.batch) if made else []):
                raise Stale("That decision has been undone or replaced already.")
            _undo(transaction, _histories(transaction.connection, [review.match_id for review in taken]), reviewer)
        return taken

    def latest(self, reviewer: str) -> list[Review]:
        """What still stands of the reviewer's last step. Nothing, if that was an undo."""
        last = sa.select(reviews.c.batch).where(reviews.c.reviewer == reviewer).order_by(reviews.c.id.desc()).limit(1)
        with self._database.read() as connection:
            return _still_standing(connection, connection.scalar(last) or 0)

    def get(self, id: int) -> Review | None:
        with self._database.read() as connection:
            return _get(connection, id)

    def history(self, match_id: int) -> list[Review]:
        """Oldest first."""
        return self.histories([match_id]).get(match_id, []) if is_id(match_id) else []

    def histories(self, match_ids: Collection[int]) -> dict[int, list[Review]]:
        """The same for each of these pairs that has any."""
        queries = (sa.select(reviews).where(reviews.c.match_id.in_(some)) for some in chunked(match_ids, PAGE))
        rows = (row for query in queries for row in self._database.rows(query.order_by(reviews.c.id)))
        return map_reduce(map(_review, rows), lambda review: review.match_id)

    def reviewers(self) -> list[str]:
        """The names of all who may review, or once did."""
        query = sa.select(tokens.c.name).where(tokens.c.role != Role.SUBMIT.value).order_by(tokens.c.name)
        return [row.name for row in self._database.rows(query)]

    def mentioning(self, ids: Iterable[str]) -> list[Review]:
        """Those whose notes have one of these ids as a whole word, in any case."""
        if not (mentions := mention_of(ids)):
            return []
        pages = self._database.pages(sa.select(reviews).where(reviews.c.note != ""), reviews.c.id)
        return [_review(row) for page in pages for row in page if mentions(row.note)]

    def erase_note(self, id: int) -> None:
        """Of a review or of a case's step, which itself stays. One written on many at once goes from all."""
        with self._database.write() as transaction:
            for table in (reviews, steps) if is_id(id) else ():
                if batch := transaction.scalar(sa.select(table.c.batch).where(table.c.id == id)):
                    transaction.execute(table.update().where(table.c.batch == batch).values(note=""))
                    return
            raise NotFound(f"There is no note {id}.")

    def count(self, since: datetime | None = None) -> int:
        """The pairs reviewed since then that stand confirmed or rejected: what the next model can learn from."""
        settled = matches.c.decision.in_([Decision.CONFIRMED.value, Decision.REJECTED.value])
        query = sa.select(sa.func.count(reviews.c.match_id.distinct())).join_from(reviews, matches).where(settled)
        return self._database.scalar(query.where(reviews.c.at >= since) if since else query)


def standing(history: Iterable[Step]) -> list[Step]:
    """The decisions in a history that haven't been undone. The last is the one that counts."""
    kept: list[Step] = []
    for step in history:
        if step.undo:
            del kept[-1:]
        else:
            kept.append(step)
    return kept


def _require_current(match_id: int, history: Sequence[Review], replaces: Replaces) -> None:
    """After an undo, its own id will do as well: whoever names it has missed nothing."""
    stands = standing(history)[-1:]
    if replaces in (ANY, stands[0].id if stands else None, *(review.id for review in history[-1:])):
        return
    if stands:
        raise Stale(f"{stands[0].reviewer} has marked match {match_id} as {stands[0].decision} in the meantime.")
    raise Stale(f"The decision on match {match_id} that this one replaces no longer stands.")


def _histories(connection: sa.Connection, match_ids: Collection[int]) -> dict[int, list[Review]]:
    found: dict[int, list[Review]] = defaultdict(list)
    for some in chunked(filter(is_id, match_ids), PAGE):
        query = sa.select(reviews, matches.c.id.label("pair")).outerjoin_from(matches, reviews)
        for row in connection.execute(query.where(matches.c.id.in_(some)).order_by(reviews.c.id)):
            found[row.pair] += [_review(row)] if row.id else []
    if missing := [id for id in match_ids if id not in found]:
        raise NotFound(f"There is no match {missing[0]}.")
    return found


def _undo(transaction: Transaction, histories: Mapping[int, list[Review]], reviewer: str) -> list[Review]:
    batch, made = transaction.counters["reviews"] + 1, []
    for id, history in histories.items():
        decision = [None, *(review.decision for review in standing(history))][-2]
        made.append(Review(transaction.next("reviews"), id, decision, reviewer, "", transaction.now, True, batch))
    _append(transaction, made, histories)
    return made


def _append(transaction: Transaction, made: Sequence[Review], histories: Mapping[int, list[Review]]) -> None:
    transaction.insert(reviews, [asdict(one) | {"decision": one.decision and one.decision.value} for one in made])
    rows = []
    for review in made:
        last = next(reversed(standing([*histories[review.match_id], review])), None)
        rows.append(
            {
                "id": review.match_id,
                "decision": review.decision and review.decision.value,
                "review_id": last and last.id,
                "reviewer": last and last.reviewer,
                "decided_at": last and last.at,
            }
        )
    transaction.update(matches, rows)
    for some in chunked(histories, PAGE):
        held = transaction.execute(sa.select(matches.c.case_id).where(matches.c.id.in_(some)))
        status.refresh(transaction, held.scalars().all())


def _still_standing(connection: sa.Connection, batch: int) -> list[Review]:
    query = sa.select(reviews).join_from(reviews, matches).where(matches.c.review_id == reviews.c.id)
    return [_review(row) for row in connection.execute(query.where(reviews.c.batch == batch).order_by(reviews.c.id))]


def _get(connection: sa.Connection, id: int) -> Review | None:
    rows = connection.execute(sa.select(reviews).where(reviews.c.id == id)) if is_id(id) else ()
    return next(map(_review, rows), None)


def _review(row: sa.Row) -> Review:
    review = Review(**{column.name: row._mapping[column] for column in reviews.c})
    return replace(review, decision=row.decision and Decision(row.decision))
