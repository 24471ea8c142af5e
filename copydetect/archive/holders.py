"""From the vectors that an index found to the records that a photo may be compared with."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import sqlalchemy as sa
from more_itertools import chunked

from copydetect.archive.database import PAGE, Database
from copydetect.archive.rows import RECORDS, record_of, records_by_id
from copydetect.archive.schema import Moment, files, parts, records, vectors
from copydetect.archive.values import CATALOGUE, Record
from copydetect.attachments import Part
from copydetect.embedding import Description
from copydetect.photos import Claim
from copydetect.photos.ids import id_key

LATEST = 100  # records of a customer, an order or a product that a check looks at
_FEW = 20  # files around one picture, likewise: a shop's page of terms lies in every invoice


@dataclass(frozen=True)
class Asker:
    """A photo is compared neither with itself nor with its own claim, and only with the records before `before`."""

    key: str
    digest: str
    claim: str
    before: int = 2**62
    part: Part | None = None  # the page or frame that `digest` is of
    dated: Record | None = None  # its own record, in a backfill: see `_comes_before`
    fields: Claim = field(default_factory=Claim)

    def may_match(self, part: Part) -> bool:
        return not self.part or self.part.may_match(part)


class Holder(NamedTuple):
    """A record's id, and the picture by which it was found: its vector's id and, within a file, its place."""

    record: int
    vector: int
    part: Part | None = None


_OWN_ID = sa.bindparam("own_id", type_=sa.BigInteger)


def _eligible(table: Any) -> sa.ColumnElement[bool]:
    return sa.and_(
        table.c.key != sa.bindparam("asker"),
        sa.or_(table.c.claim == "", table.c.claim != sa.bindparam("own_claim")),
        table.c.id < sa.bindparam("before", type_=sa.BigInteger),
        sa.or_(_OWN_ID == 0, _comes_before(table)),
    )


def _comes_before(table: Any) -> sa.ColumnElement[bool]:
    """The catalogue, the earlier history, and whatever was checked before the asker was there to be found."""
    earlier = sa.tuple_(table.c.moment, table.c.id) < sa.tuple_(sa.bindparam("moment", type_=Moment), _OWN_ID)
    return sa.or_(
        table.c.source == CATALOGUE,
        sa.and_(~table.c.to_check, earlier),
        sa.and_(table.c.to_check, table.c.id < _OWN_ID),
        table.c.checked_to < _OWN_ID,
    )


def _earliest_first(table: Any) -> tuple[sa.Column[Any], ...]:
    return table.c.source, table.c.moment, table.c.id  # "catalogue" sorts before "claim"


def _first_of(file_id: sa.Column[int]) -> sa.ScalarSelect[int]:
    holder = records.alias()
    eligible = sa.select(holder.c.id).where(holder.c.file_id == file_id, _eligible(holder))
    return eligible.order_by(*_earliest_first(holder)).limit(1).scalar_subquery()


# A picture may be a file that was sent, or lie within some.
_WRAPS = parts.c.file_id != parts.c.picture_id
_WRAPPERS = sa.select(parts.c.file_id).where(parts.c.picture_id == vectors.c.file_id, _WRAPS)
_FOUND = sa.select(
    vectors.c.id,
    vectors.c.file_id,
    vectors.c.description,
    _first_of(vectors.c.file_id).label("plain"),
    _WRAPPERS.exists().label("wrapped"),
    _WRAPPERS.offset(_FEW).limit(1).scalar_subquery().is_not(None).label("crowded"),
)
_BY_VECTOR = _FOUND.where(vectors.c.id.in_(sa.bindparam("ids", expanding=True)))
_BY_DIGEST = _FOUND.join(files, files.c.id == vectors.c.file_id).where(
    files.c.digest == sa.bindparam("digest"), vectors.c.encoder == sa.bindparam("encoder")
)
_AROUND = sa.select(parts.c.picture_id, _first_of(parts.c.file_id).label("record"), parts.c.part).where(_WRAPS)
_AROUND_EACH = _AROUND.where(parts.c.picture_id.in_(sa.bindparam("ids", expanding=True)))
_held = _first_of(parts.c.file_id).is_not(None)
# To order them would read them all. Both databases give them about as they came.
_AROUND_ONE = _AROUND.where(parts.c.picture_id == sa.bindparam("id"), _held).limit(_FEW)
_own_picture = sa.select(files.c.id).where(files.c.digest == sa.bindparam("digest")).correlate(None).scalar_subquery()
_some = _AROUND.where(parts.c.picture_id == _own_picture).limit(LATEST).subquery()
_WITHIN = (
    RECORDS.add_columns(_some.c.part)
    .join(_some, _some.c.record == records.c.id)
    .order_by(*_earliest_first(records))
    .limit(sa.bindparam("limit"))
)
_SEVERAL = (
    RECORDS.where(files.c.digest == sa.bindparam("digest"), _eligible(records))
    .order_by(*_earliest_first(records))
    .limit(sa.bindparam("limit"))
)


def _latest_pictures(*conditions: sa.ColumnElement[bool]) -> sa.Select:
    """The vectors of the last records that fit, and of their pages or frames, as far as those are few."""
    # Cut off before the rest is asked, or a backfill would pass over all that came after its photo.
    chosen = sa.select(records).where(*conditions, records.c.id < sa.bindparam("before", type_=sa.BigInteger))
    last = chosen.order_by(records.c.id.desc()).limit(LATEST).subquery()
    latest = sa.select(last.c.file_id).where(_eligible(last)).cte()
    within = sa.select(parts.c.picture_id).join_from(latest, parts, parts.c.file_id == latest.c.file_id)
    pictures = sa.union_all(sa.select(latest), sa.select(within.limit(LATEST).subquery()))
    return sa.select(vectors.c.id).where(vectors.c.file_id.in_(pictures), vectors.c.encoder == sa.bindparam("encoder"))


_OF_PRODUCT = records.c.product == sa.bindparam("value")
_UNTIL = sa.bindparam("until", type_=sa.BigInteger)
_SHARING = {
    "order": [_latest_pictures(records.c.order == sa.bindparam("value"))],
    "customer": [_latest_pictures(records.c.customer == sa.bindparam("value"))],
    # The catalogue's picture of a product is older than all its claims.
    "product": [
        _latest_pictures(_OF_PRODUCT, records.c.source == CATALOGUE),
        _latest_pictures(_OF_PRODUCT, records.c.source == "claim", records.c.id < _UNTIL),
    ],
}
_PRODUCTS = sa.select(records.c.id, records.c.product).where(records.c.id.in_(sa.bindparam("ids", expanding=True)))


class Holders:
    def __init__(self, database: Database) -> None:
        self._database = database

    def first(self, encoder: str, vector_ids: Collection[int], asker: Asker) -> dict[Holder, Description]:
        """The earliest eligible record of each of these pictures and of the asker's own.

        Of one that was sent as it is and also within other files, one record of each kind.
        """
        about = _about(asker)
        with self._database.read() as connection:
            rows = list(connection.execute(_BY_DIGEST, about | {"digest": asker.digest, "encoder": encoder}))
            for some in chunked(vector_ids, PAGE):
                rows += connection.execute(_BY_VECTOR, about | {"ids": some})
            pictures = {row.file_id: row for row in rows if row.description}
            around = _around(connection, pictures.values(), about)
        found = {Holder(row.plain, row.id): row.description for row in pictures.values() if row.plain}
        for picture, record, stored in sorted(around, key=lambda row: row.record):
            if picture in pictures and asker.may_match(part := Part.from_json(stored)):
                row = pictures.pop(picture)
                found[Holder(record, row.id, part)] = row.description
        return {holder: Description.from_bytes(data) for holder, data in found.items()}

    def sharing(self, name: str, encoder: str, asker: Asker) -> set[int]:
        """The vectors of the eligible ones among the `LATEST` records with the asker's order, customer or product."""
        value = asker.fields.product if name == "product" else id_key(getattr(asker.fields, name))
        about = _about(asker) | {
            "value": value,
            "encoder": encoder,
            "until": asker.dated.id if asker.dated else asker.before,
        }
        return {row.id for query in _SHARING[name] if value for row in self._database.rows(query, about)}

    def of_product(self, product: str, holders: Collection[Holder]) -> set[Holder]:
        pages = chunked({holder.record for holder in holders if product}, PAGE)
        own = {id for some in pages for id, its in self._database.rows(_PRODUCTS, {"ids": some}) if its == product}
        return {holder for holder in holders if holder.record in own}

    def records(self, holders: Collection[Holder]) -> dict[Holder, Record]:
        """Those that still exist."""
        with self._database.read() as connection:
            found = records_by_id(connection, {holder.record for holder in holders})
        return {holder: found[holder.record].showing(holder.part) for holder in holders if holder.record in found}

    def several(self, digest: str, asker: Asker, limit: int) -> list[Record]:
        """The earliest eligible records of one picture."""
        about = _about(asker) | {"digest": digest, "limit": limit}
        found = [record_of(row) for row in self._database.rows(_SEVERAL, about)]
        for first in self._database.rows(_WITHIN, about):
            if asker.may_match(part := Part.from_json(first.part)):
                senders = self._database.rows(_SEVERAL, about | {"digest": record_of(first).file})
                found += [record_of(row).showing(part) for row in senders]
        return sorted(found, key=lambda record: record.precedence)[:limit]


def _around(connection: sa.Connection, pictures: Collection[sa.Row], about: dict[str, Any]) -> list[sa.Row]:
    """For files that have one of these pictures as a page or a frame, the first eligible record."""
    rows: list[sa.Row] = []
    for some in chunked((one.file_id for one in pictures if one.wrapped and not one.crowded), PAGE):
        rows += connection.execute(_AROUND_EACH, about | {"ids": some}).all()
    for id in (one.file_id for one in pictures if one.crowded):
        rows += connection.execute(_AROUND_ONE, about | {"id": id}).all()
    return [row for row in rows if row.record]


def _about(asker: Asker) -> dict[str, Any]:
    own = asker.dated
    dated = {"own_id": own.id if own else 0, "moment": own and (own.claim.submitted_at or own.added_at)}
    return {"asker": asker.key, "own_claim": id_key(asker.claim), "before": asker.before, **dated}
