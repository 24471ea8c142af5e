"""What is left of a decided pair when one of its photos is forgotten: the outcome, and nothing of that side."""

from collections import defaultdict
from collections.abc import Collection

import sqlalchemy as sa

from copydetect.archive import reviews
from copydetect.archive.database import Transaction
from copydetect.archive.schema import candidates, matches, records, settled
from copydetect.archive.values import Decision, Settled
from copydetect.decision import Verdict


def keep(transaction: Transaction, leaving: Collection[int]) -> None:
    """Before these records go. The notes go with them, and so does the relation: "same customer" would tell who."""
    ends = matches.c.query_id, matches.c.reference_id
    for gone, staying in (ends, ends[::-1]):
        told = sa.exists().where(candidates.c.record_id == staying, candidates.c.match_id == matches.c.id)
        decided = sa.select(
            matches.c.id, staying.label("record_id"), matches.c.verdict, matches.c.score, matches.c.decision
        ).where(gone.in_(leaving), staying.not_in(leaving), matches.c.decision.is_not(None))
        for pair in transaction.execute(decided.add_columns(told.label("told"))).all():
            last = reviews.standing(reviews.history(transaction.connection, pair.id))[-1]
            transaction.insert(settled, [pair._asdict() | {"reviewer": last.reviewer, "decided_at": last.at}])


def by_record(connection: sa.Connection, which: sa.ColumnElement[bool]) -> dict[int, list[Settled]]:
    """`which` is a condition on the records."""
    found = defaultdict(list)
    for row in connection.execute(sa.select(settled).join_from(settled, records).where(which).order_by(settled.c.id)):
        outcome = Verdict(row.verdict), row.score, Decision(row.decision), row.reviewer, row.decided_at
        found[row.record_id].append(Settled(row.id, *outcome, row.told))
    return found
