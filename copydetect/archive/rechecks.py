"""The photos whose answers have to be worked out again, since a photo that bore on them has gone or come back."""

import sqlalchemy as sa

from copydetect.archive.database import Transaction
from copydetect.archive.schema import rechecks, records

DUE = sa.exists().where(rechecks.c.record_id == records.c.id)


def schedule(transaction: Transaction, which: sa.ColumnElement[bool]) -> None:
    """`which` is a condition on the records."""
    transaction.execute(rechecks.insert().from_select(["record_id"], sa.select(records.c.id).where(which, ~DUE)))


def done(transaction: Transaction, id: int) -> None:
    transaction.execute(rechecks.delete().where(rechecks.c.record_id == id))
