"""What is left of a decided pair when one of its photos is forgotten: the outcome, and nothing of that side."""

from collections import defaultdict
from collections.abc import Collection

import sqlalchemy as sa

from copydetect.archive.database import Transaction
from copydetect.archive.schema import candidates, matches, records, settled
from copydetect.archive.values import Decision, Settled
from copydetect.decision import Verdict


def keep(transaction: Transaction, leaving: Collection[int]) -> None:
    """Before these records go. The notes go with them, and so does the relation: "same customer" would tell who."""
    ends = matches.c.query_id, matches.c.reference_id
    for gone, staying in (ends, ends[::-1]):
        told = sa.exists().where(candidates.c.record_id == staying, candidates.c.match_id == matches.c.id)
        held = sa.exists().where(records.c.id == staying, records.c.case_id == matches.c.case_id)
        decided = sa.select(
            *matches.c["id", "verdict", "score", "decision", "reviewer", "decided_at"],
            staying.label("record_id"),
            told.label("told"),
            sa.and_(matches.c.holds, held).label("holds"),
        ).where(
            gone.in_(leaving), staying.not_in(leaving), matches.c.decision.is_not(None), matches.c.ignored.is_(None)
        )
        transaction.insert(settled, [pair._asdict() for pair in transaction.execute(decided).all()])


def by_record(connection: sa.Connection, which: sa.ColumnElement[bool]) -> dict[int, list[Settled]]:
    """`which` is a condition on the records."""
    found = defaultdict(list)
    for row in connection.execute(sa.select(settled).join_from(settled, records).where(which).order_by(settled.c.id)):
        outcome = Verdict(row.verdict), row.score, Decision(row.decision), row.reviewer, row.decided_at
        found[row.record_id].append(Settled(row.id, *outcome, row.told))
    return found
