"""The archive's identity, uploads, lost files, rechecks and settled pairs; and ids stored as they are compared."""

import hashlib
import uuid
from typing import Any

import sqlalchemy as sa
from alembic import op

from copydetect.photos.columns import find_columns
from copydetect.photos.ids import id_key, known_id
from copydetect.photos.limits import MAX_FIELD_LENGTH

revision = "0002"
down_revision = "0001"

Id = sa.BigInteger().with_variant(sa.Integer, "sqlite")
_KEYED = ("claim", "customer", "order")


def upgrade() -> None:
    identity = op.create_table("identity", sa.Column("id", sa.Text, primary_key=True))
    op.bulk_insert(identity, [{"id": uuid.uuid4().hex}])
    op.create_table(
        "uploads", sa.Column("digest", sa.Text, primary_key=True), sa.Column("at", sa.DateTime, nullable=False)
    )
    op.create_table("lost", _part_of("file_id", "files", primary_key=True))
    op.execute("INSERT INTO lost SELECT DISTINCT file_id FROM vectors WHERE description IS NULL")
    op.create_table("rechecks", _part_of("record_id", "records", primary_key=True))
    op.create_table(
        "settled",
        sa.Column("id", Id, primary_key=True, autoincrement=False),
        _part_of("record_id", "records", index=True),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("verdict", "decision", "reviewer")),
        sa.Column("score", sa.Double, nullable=False),
        sa.Column("decided_at", sa.DateTime, nullable=False),
        sa.Column("told", sa.Boolean, nullable=False),
    )
    for table in ("records", "unreadable"):
        op.add_column(table, sa.Column("sent", sa.JSON))
    op.execute("UPDATE forgotten SET erased = false")  # a versioned bucket still holds what format 1 erased
    _follow_ids(op.get_bind())


def _follow_ids(connection: sa.Connection) -> None:
    """Read the stored ids as new ones are read. Few rows change, and none loses what was sent."""
    for name in ("records", "unreadable"):
        columns = ("id", "key", "name", "owner", "search", "verdict", "file_id", *_KEYED, "product", "category")
        absent = () if name == "records" else ("verdict", "file_id")
        texts: list[sa.ColumnClause[Any]] = [sa.column(column) for column in columns if column not in absent]
        table = sa.table(name, *texts, sa.column("extra", sa.JSON), sa.column("sent", sa.JSON(none_as_null=True)))
        after = 0
        while page := connection.execute(
            sa.select(table).where(table.c.id > after).order_by(table.c.id).limit(2000)
        ).all():
            for row in page:
                if changes := _changes(row):
                    connection.execute(table.update().where(table.c.id == row.id).values(changes))
                    if name == "records":
                        _follow_record(connection, row, changes)
            after = page[-1].id
    _relate_again(connection)


def _changes(row: sa.Row) -> dict[str, Any]:
    shown, extra = {}, dict(row.extra)
    # Over HTTP, which is where a row has an owner, `customer_id` and its like were only further fields.
    others = list(extra) if row.owner else []
    named = {field: extra[others[at]] for field, (at, *_) in find_columns(others, {}).items()}
    for field in (*_KEYED, "product", "category"):
        shown[field] = value = getattr(row, field)
        if not known_id(value):
            other = known_id(named.get(field, ""))
            shown[field] = other if len(other) <= MAX_FIELD_LENGTH and other.isprintable() else ""
            if value:
                extra.setdefault(f"{field} as sent", value)
    keys = {field: id_key(shown[field]) for field in _KEYED}
    values = shown | keys | {"extra": extra}
    if all(value == getattr(row, column) for column, value in values.items()):
        return {}
    sent = {field: shown[field] for field in _KEYED if shown[field] != keys[field]}
    return values | {"sent": sent or None, "search": "\n".join(keys.values()).casefold()}


def _follow_record(connection: sa.Connection, row: sa.Row, changes: dict[str, Any]) -> None:
    def run(statement: str, **values: object) -> None:
        connection.execute(sa.text(statement), {"id": row.id, "digest": digest, **values})

    digest = connection.scalar(sa.text("SELECT digest FROM files WHERE id = :id"), {"id": row.file_id})
    old, new = _hashed(row.claim), _hashed(changes["claim"])
    if changes["customer"] != row.customer:
        which = "customer = :was" if row.customer else "digest = :digest AND claim = :old"
        hashes = {"old": old, "was": _hashed(row.customer), "now": _hashed(changes["customer"])}
        run(f"UPDATE dataset_photos SET customer = :now WHERE {which}", **hashes)
    if old == new:
        return
    # Two spellings of one claim may hold the same bytes. Both stay, and the first answers to the claim's key.
    key = _hashed(f"claim {digest} {changes['claim']}" if changes["claim"] else f"place {digest} {row.name}")
    run("UPDATE records SET key = :key WHERE id = :id AND NOT EXISTS (SELECT 1 FROM records WHERE key = :key)", key=key)
    run(
        "UPDATE dataset_photos SET claim = :new WHERE digest = :digest AND claim = :old AND version NOT IN "
        "(SELECT version FROM dataset_photos WHERE digest = :digest AND claim = :new)",
        old=old,
        new=new,
    )
    run("DELETE FROM dataset_photos WHERE digest = :digest AND claim = :old", old=old)
    if row.claim and not changes["claim"] and row.verdict:  # it was never compared with the rest of its "claim"
        run("INSERT INTO rechecks VALUES (:id)")


def _relate_again(connection: sa.Connection) -> None:
    """A pair that was of one order only by its placeholders now joins the review queue."""
    connection.exec_driver_sql(
        """
        UPDATE matches SET relation = (
            SELECT CASE
                WHEN a.customer <> '' AND b.customer <> '' AND a.customer <> b.customer THEN 'other_customer'
                WHEN a."order" <> '' AND a."order" = b."order" THEN 'same_order'
                WHEN a.customer <> '' AND b.customer <> '' THEN 'same_customer'
                ELSE 'unknown'
            END
            FROM records a, records b WHERE a.id = matches.query_id AND b.id = matches.reference_id
        ) WHERE relation <> 'catalogue'
        """
    )


def _hashed(text: str) -> str:
    return hashlib.sha256(text.encode("utf-8", "backslashreplace")).hexdigest()


def _part_of(name: str, table: str, **options: Any) -> sa.Column[int]:
    return sa.Column(name, Id, sa.ForeignKey(f"{table}.id", ondelete="CASCADE"), nullable=False, **options)
