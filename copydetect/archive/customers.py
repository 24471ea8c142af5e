"""Which submissions are a customer's: those that name them, and those of the same claims that name nobody.

An export may give the customer on a claim's first row only. A photo that names someone else is theirs, in any claim.
"""

from collections.abc import Collection

import sqlalchemy as sa

from copydetect.archive.database import Database
from copydetect.archive.schema import records, unreadable


def claims_of(database: Database, key: str) -> list[str]:
    """`key` is the customer's `id_key`, as the claims' are here."""
    named = (sa.select(table.c.claim).where(table.c.customer == key) for table in (records, unreadable))
    return [row.claim for row in database.rows(sa.union(*named)) if row.claim]


def unnamed_in(claims: Collection[str], table: sa.Table) -> sa.ColumnElement[bool]:
    # By its length, or SQLite would go through every photo that has no customer.
    return sa.and_(table.c.claim.in_(claims), sa.func.length(table.c.customer) == 0)


def named(key: str, table: sa.Table) -> sa.ColumnElement[bool]:
    return table.c.customer == key
