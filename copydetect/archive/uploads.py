"""Photos on their way in. Each is noted before its bytes are put, so that tidying deletes only what we put there."""

from collections.abc import Collection

from copydetect.archive.database import Database, Transaction
from copydetect.archive.schema import uploads


def begin(database: Database, digests: Collection[str]) -> None:
    if digests:
        with database.write() as transaction:
            end(transaction, digests)
            transaction.insert(uploads, [{"digest": digest, "at": transaction.now} for digest in digests])


def end(transaction: Transaction, digests: Collection[str]) -> None:
    transaction.execute(uploads.delete().where(uploads.c.digest.in_(digests)))
