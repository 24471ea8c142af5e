"""From the vectors that an index found to the records that a photo may be compared with."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa
from more_itertools import chunked

from copydetect.archive.database import PAGE, Database
from copydetect.archive.rows import RECORDS, record_of, records_by_id
from copydetect.archive.schema import files, records, vectors
from copydetect.archive.values import Record
from copydetect.embedding import Description
from copydetect.photos.ids import id_key


@dataclass(frozen=True)
class Asker:
    """A photo is compared neither with itself nor with its own claim, and only with the records before `before`."""

    key: str
    digest: str
    claim: str
    before: int = 2**62


def _eligible(table: Any) -> sa.ColumnElement[bool]:
    return sa.and_(
        table.c.key != sa.bindparam("asker"),
        sa.or_(table.c.claim == "", table.c.claim != sa.bindparam("own_claim")),
        table.c.id < sa.bindparam("before", type_=sa.BigInteger),
    )


def _earliest_first(table: Any) -> tuple[sa.Column[Any], ...]:
    return table.c.source, table.c.moment, table.c.id  # "catalogue" sorts before "claim"


_holder = records.alias()
_FIRST = (
    sa.select(_holder.c.id)
    .where(_holder.c.file_id == vectors.c.file_id, _eligible(_holder))
    .order_by(*_earliest_first(_holder))
    .limit(1)
)
_FOUND = sa.select(vectors.c.description, _FIRST.scalar_subquery())
_BY_VECTOR = _FOUND.where(vectors.c.id.in_(sa.bindparam("ids", expanding=True)))
_BY_DIGEST = _FOUND.join_from(vectors, files).where(
    files.c.digest == sa.bindparam("digest"), vectors.c.encoder == sa.bindparam("encoder")
)
_SEVERAL = (
    RECORDS.where(files.c.digest == sa.bindparam("digest"), _eligible(records))
    .order_by(*_earliest_first(records))
    .limit(sa.bindparam("limit"))
)


class Holders:
    def __init__(self, database: Database) -> None:
        self._database = database

    def first(self, encoder: str, vector_ids: Collection[int], asker: Asker) -> dict[int, Description]:
        """By its id, the earliest eligible record of each of these files and of the asker's own."""
        about = _about(asker)
        with self._database.read() as connection:
            rows = list(connection.execute(_BY_DIGEST, about | {"digest": asker.digest, "encoder": encoder}))
            for some in chunked(vector_ids, PAGE):
                rows += connection.execute(_BY_VECTOR, about | {"ids": some})
        return {id: Description.from_bytes(data) for data, id in rows if id and data}

    def records(self, ids: Collection[int]) -> dict[int, Record]:
        with self._database.read() as connection:
            return records_by_id(connection, ids)

    def several(self, digest: str, asker: Asker, limit: int) -> list[Record]:
        """The earliest eligible records of one file."""
        rows = self._database.rows(_SEVERAL, _about(asker) | {"digest": digest, "limit": limit})
        return [record_of(row) for row in rows]


def _about(asker: Asker) -> dict[str, Any]:
    return {"asker": asker.key, "own_claim": id_key(asker.claim), "before": asker.before}
