"""Photos on their way in. Each is noted before its bytes are put, so that tidying deletes only what we put there."""

from collections.abc import Collection
from datetime import UTC, datetime

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from copydetect.archive.database import Database, Transaction
from copydetect.archive.schema import uploads

_END = uploads.delete().where(uploads.c.digest.in_(sa.bindparam("digests", expanding=True)))


def begin(database: Database, digests: Collection[str]) -> None:
    if digests:
        now, dialect = datetime.now(UTC), sqlite if database.embedded else postgresql
        noted = dialect.insert(uploads).values([{"digest": digest, "at": now} for digest in sorted(set(digests))])
        database.write_alone(noted.on_conflict_do_update(index_elements=["digest"], set_={"at": now}))


def end(transaction: Transaction, digests: Collection[str]) -> None:
    transaction.execute(_END, {"digests": list(digests)})
