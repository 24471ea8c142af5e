"""The photos whose answers have to be worked out again, since a photo that bore on them has gone or come back."""

import sqlalchemy as sa

from copydetect.archive.database import Transaction
from copydetect.archive.schema import rechecks, records

DUE = sa.exists().where(rechecks.c.record_id == records.c.id)


def schedule(transaction: Transaction, which: sa.ColumnElement[bool]) -> list[int | None]:
    """`which` is a condition on the records. Returns their cases, none of which is clear until it has been done."""
    due = transaction.execute(sa.select(records.c.id, records.c.case_id).where(which, ~DUE)).all()
    transaction.insert(rechecks, [{"record_id": row.id} for row in due])
    return [row.case_id for row in due]


def done(transaction: Transaction, id: int) -> None:
    transaction.execute(rechecks.delete().where(rechecks.c.record_id == id))
