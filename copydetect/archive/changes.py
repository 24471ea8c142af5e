"""The change log, which every index replays."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

import sqlalchemy as sa

from copydetect.archive.database import Database, Transaction
from copydetect.archive.schema import changes, encoders, state, vectors
from copydetect.embedding import Description

_EMBEDDED = sa.select(encoders.c.embedded_to).where(encoders.c.id == sa.bindparam("encoder")).scalar_subquery()
_HEAD = sa.select(state.c.changes, state.c.files, state.c.files - state.c.files_gone, _EMBEDDED.label("embedded_to"))


class ChangeKind(StrEnum):
    ADD = "add"
    FORGET = "forget"
    SHARDS = "shards"
    SWITCH = "switch"


@dataclass(frozen=True)
class Change:
    """An add has no description if its photo has been forgotten since. Only a forget has a digest."""

    number: int
    kind: ChangeKind
    vector_id: int
    description: Description | None
    digest: str


@dataclass(frozen=True)
class LogPosition:
    """The last change, the last file's id, the number of files, and the id up to which an encoder has described all."""

    change: int
    file: int
    files: int
    embedded_to: int | None


def change_row(
    transaction: Transaction, kind: ChangeKind, encoder: str, vector_id: int | None = None, digest: str | None = None
) -> dict[str, Any]:
    number = transaction.next("changes")
    vector_id = number if kind is ChangeKind.ADD else vector_id
    return {"number": number, "kind": kind.value, "encoder": encoder, "vector_id": vector_id, "digest": digest}


def log(transaction: Transaction, kind: ChangeKind, encoder: str) -> None:
    transaction.insert(changes, [change_row(transaction, kind, encoder)])


class Changes:
    def __init__(self, database: Database) -> None:
        self._database = database

    def head(self, encoder: str = "") -> LogPosition:
        return LogPosition(*self._database.rows(_HEAD, {"encoder": encoder})[0])

    def between(self, encoder: str, after: int, last: int) -> Iterator[list[Change]]:
        """One encoder's changes in order, a page at a time."""
        query = (
            sa.select(changes, vectors.c.description)
            .outerjoin_from(changes, vectors, vectors.c.id == changes.c.number)
            .where(changes.c.encoder == encoder, changes.c.number <= last)
        )
        for page in self._database.pages(query, changes.c.number, after):
            yield [
                Change(
                    row.number,
                    ChangeKind(row.kind),
                    row.vector_id,
                    Description.from_bytes(row.description) if row.description else None,
                    row.digest or "",
                )
                for row in page
            ]

    def forgotten(self, encoder: str, after: int) -> list[Change]:
        query = sa.select(changes).where(
            changes.c.kind == ChangeKind.FORGET.value, changes.c.encoder == encoder, changes.c.number > after
        )
        return [
            Change(row.number, ChangeKind.FORGET, row.vector_id, None, row.digest) for row in self._database.rows(query)
        ]
