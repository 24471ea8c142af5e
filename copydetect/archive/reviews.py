"""What reviewers decided. Nothing is overwritten: an undo is one more step in a pair's history."""

import re
from collections.abc import Iterable
from dataclasses import asdict, replace
from datetime import datetime

import sqlalchemy as sa

from copydetect.archive.database import Database, Transaction
from copydetect.archive.rows import is_id
from copydetect.archive.schema import matches, reviews
from copydetect.archive.values import Decision, Review
from copydetect.errors import CopydetectError
from copydetect.photos.ids import id_key


class NotFound(CopydetectError):
    """No such pair, token or release."""


class Reviews:
    def __init__(self, database: Database) -> None:
        self._database = database

    def decide(self, match_id: int, decision: Decision, reviewer: str, note: str = "") -> Review:
        with self._database.write() as transaction:
            _require(transaction, match_id)
            return _append(transaction, match_id, Decision(decision), reviewer, note, undo=False)

    def undo(self, match_id: int, reviewer: str) -> Review:
        """Take back the latest decision that still stands."""
        with self._database.write() as transaction:
            _require(transaction, match_id)
            decisions = [review.decision for review in standing(history(transaction.connection, match_id))]
            if not decisions:
                raise CopydetectError(f"Match {match_id} has no decision to undo.")
            return _append(transaction, match_id, [None, *decisions][-2], reviewer, "", undo=True)

    def history(self, match_id: int) -> list[Review]:
        """Oldest first."""
        with self._database.read() as connection:
            return history(connection, match_id) if is_id(match_id) else []

    def mentioning(self, ids: Iterable[str]) -> list[Review]:
        """Those whose notes have one of these ids as a whole word, in any case."""
        if not (wanted := {id_key(id).casefold() for id in ids} - {""}):
            return []
        mention = re.compile(rf"(?<!\w)(?:{'|'.join(map(re.escape, wanted))})(?!\w)")
        pages = self._database.pages(sa.select(reviews).where(reviews.c.note != ""), reviews.c.id)
        return [_review(row) for page in pages for row in page if mention.search(id_key(row.note).casefold())]

    def erase_note(self, id: int) -> None:
        """The review itself stays."""
        with self._database.write() as transaction:
            if not (
                is_id(id) and transaction.execute(reviews.update().where(reviews.c.id == id).values(note="")).rowcount
            ):
                raise NotFound(f"There is no note {id}.")

    def count(self, since: datetime | None = None) -> int:
        """The pairs reviewed since then that stand confirmed or rejected: what the next model can learn from."""
        settled = matches.c.decision.in_([Decision.CONFIRMED.value, Decision.REJECTED.value])
        query = sa.select(sa.func.count(reviews.c.match_id.distinct())).join_from(reviews, matches).where(settled)
        return self._database.scalar(query.where(reviews.c.at >= since) if since else query)


def _require(transaction: Transaction, match_id: int) -> None:
    if not (is_id(match_id) and transaction.scalar(sa.select(matches.c.id).where(matches.c.id == match_id))):
        raise NotFound(f"There is no match {match_id}.")


def _append(
    transaction: Transaction, match_id: int, decision: Decision | None, reviewer: str, note: str, *, undo: bool
) -> Review:
    review = Review(transaction.next("reviews"), match_id, decision, reviewer, note, transaction.now, undo)
    stored = decision.value if decision else None
    transaction.insert(reviews, [asdict(review) | {"decision": stored}])
    transaction.execute(matches.update().where(matches.c.id == match_id).values(decision=stored))
    return review


def history(connection: sa.Connection, match_id: int) -> list[Review]:
    rows = connection.execute(sa.select(reviews).where(reviews.c.match_id == match_id).order_by(reviews.c.id))
    return [_review(row) for row in rows]


def standing(steps: Iterable[Review]) -> list[Review]:
    """The reviews in a pair's history that haven't been undone. The last is its decision."""
    kept: list[Review] = []
    for review in steps:
        kept = kept[:-1] if review.undo else [*kept, review]
    return kept


def _review(row: sa.Row) -> Review:
    return replace(Review(**row._asdict()), decision=row.decision and Decision(row.decision))
