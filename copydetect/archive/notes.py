"""Small values that workers with no disk in common have to share."""

from typing import Any

import sqlalchemy as sa

from copydetect.archive.database import Database, Transaction
from copydetect.archive.schema import notes


class Notes:
    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, name: str) -> Any:
        """None if it was never set."""
        return self._database.scalar(sa.select(notes.c.value).where(notes.c.name == name))

    def set(self, name: str, value: Any) -> None:
        """`value` is anything that JSON can hold."""
        with self._database.write() as transaction:
            put(transaction, name, value)


def put(transaction: Transaction, name: str, value: Any) -> None:
    transaction.execute(notes.delete().where(notes.c.name == name))
    transaction.insert(notes, [{"name": name, "value": value}])
