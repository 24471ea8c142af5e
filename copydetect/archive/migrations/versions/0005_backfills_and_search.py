"""What a backfill notes, and indexes for searching and sorting the lists."""

import logging
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

log = logging.getLogger("copydetect.archive")
Id = sa.BigInteger().with_variant(sa.Integer, "sqlite")
STAKE: Any = sa.desc("stake")
SCORE: Any = sa.desc("score")
SOUGHT = ("reviewer", "decided_at", "search")
LISTED = ("holds", "relation", "altered", "ignored", "backfilled", "verdict", "found_at", *SOUGHT)
REPLACED = {
    "records": ("customer", "order"),
    "matches": ("lists",),
    "cases": ("stake", "queue_stake", "queue_score", "queue_age"),
}


def upgrade() -> None:
    for table, names in REPLACED.items():
        for name in names:
            op.drop_index(f"ix_{table}_{name}", table)
    op.add_column("records", sa.Column("checked_to", Id))
    for table, name in (("records", "quiet"), ("matches", "quiet"), ("matches", "backfilled")):
        op.add_column(table, sa.Column(name, sa.Boolean, nullable=False, server_default="0"))
    op.add_column("matches", sa.Column("search", sa.Text, nullable=False, server_default=""))
    op.execute("UPDATE records SET checked_to = (SELECT records FROM state) WHERE verdict IS NOT NULL AND NOT to_check")
    op.execute(
        "UPDATE matches SET search = (SELECT search FROM records WHERE id = query_id) || '\n' || "
        "(SELECT search FROM records WHERE id = reference_id)"
    )

    _index("records", "customers", "", "customer", "id")
    _index("records", "orders", "", "order", "id")
    _index("records", "product", "", "product", "source", "id")
    _index("records", "unchecked", "verdict IS NULL AND NOT to_check AND case_id IS NOT NULL", "moment", "id")
    _index("matches", "lists", "", SCORE, "id", "decision", *LISTED)
    _index("matches", "holding", "holds", "decision", SCORE, "id", *LISTED)
    _index("matches", "decisions", "decision IS NOT NULL", "decision", SCORE, "id", *LISTED)
    _index("matches", "backfilled", "backfilled", SCORE, "id", "decision", *LISTED)
    _index("matches", "same_order", "relation = 'same_order'", SCORE, "id", "decision", *LISTED)
    _index("cases", "counts", "", "status", "queued", "currency", *SOUGHT)
    _index("cases", "queue_age", "queued", "queued_at", "queued", "currency", *SOUGHT)
    _index("cases", "stake", "", "status", STAKE, SCORE, "id", "queued")
    _index("cases", "score", "", "status", SCORE, STAKE, "id", "queued")
    _index("cases", "all_stake", "", STAKE, SCORE, "id")
    _index("cases", "all_score", "", SCORE, STAKE, "id")
    _index("cases", "queue_stake", "queued", STAKE, SCORE, "id")
    _index("cases", "queue_score", "queued", SCORE, STAKE, "id")
    if op.get_bind().dialect.name == "sqlite":
        _sqlite_trigrams("cases")
        _sqlite_trigrams("matches")
    else:
        _postgresql_trigrams()


def _index(table: str, name: str, condition: str, *columns: Any) -> None:
    sqlite = sa.text(f"{condition} = 1" if condition.isidentifier() else condition)
    where: dict[str, Any] = {"sqlite_where": sqlite, "postgresql_where": sa.text(condition)} if condition else {}
    op.create_index(f"ix_{table}_{name}", table, columns, **where)


def _sqlite_trigrams(table: str) -> None:
    """A migration that makes `table` anew, as Alembic's batch mode does, has to make these triggers again."""
    index = f"{table}_trigrams"
    add = f"INSERT INTO {index} (rowid, search) VALUES (new.id, new.search);"
    remove = f"INSERT INTO {index} ({index}, rowid, search) VALUES ('delete', old.id, old.search);"
    op.execute(
        f"CREATE VIRTUAL TABLE {index} USING fts5(search, content={table}, content_rowid=id, "
        "tokenize='trigram case_sensitive 1', detail=none, columnsize=0)"
    )
    op.execute(f"INSERT INTO {index} ({index}) VALUES ('rebuild')")
    op.execute(f"CREATE TRIGGER {index}_insert AFTER INSERT ON {table} BEGIN {add} END")
    op.execute(f"CREATE TRIGGER {index}_delete AFTER DELETE ON {table} BEGIN {remove} END")
    op.execute(
        f"CREATE TRIGGER {index}_update AFTER UPDATE OF search ON {table} WHEN old.search != new.search "
        f"BEGIN {remove} {add} END"
    )


def _postgresql_trigrams() -> None:
    """An archive must open even if its role may not add an extension."""
    try:
        with op.get_bind().begin_nested():
            op.execute("CREATE EXTENSION IF NOT EXISTS pg_trgm")
            for table in ("cases", "matches"):
                op.execute(f"CREATE INDEX {table}_trigrams ON {table} USING gin (search gin_trgm_ops)")
    except sa.exc.DBAPIError as error:
        cause = str(error.orig).partition("\n")[0]
        log.warning("Searches will read every claim, as pg_trgm can't be used: %s. See docs/archive.md.", cause)
