"""The pages and frames of files, and their signals. The records that are there already join the backlog."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

Id = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def upgrade() -> None:
    op.create_table(
        "readings",
        _key("file_id", "files"),
        sa.Column("provenance", sa.JSON, nullable=False),
        sa.Column("unread", sa.Text, nullable=False),
        sa.Column("cover", sa.JSON),
    )
    op.create_table(
        "parts",
        _key("file_id", "files"),
        _key("picture_id", "files", index=True),
        sa.Column("number", sa.Integer, nullable=False),
        sa.Column("part", sa.JSON, nullable=False),
    )
    op.create_table("backlog", _key("record_id", "records"))
    op.execute("INSERT INTO backlog SELECT id FROM records")
    op.add_column("records", sa.Column("painted", sa.Text))
    op.add_column("records", sa.Column("held", sa.Boolean, nullable=False, server_default="0"))
    for table in ("matches", "candidates"):
        op.add_column(table, sa.Column("parts", sa.JSON))


def _key(name: str, table: str, **options: Any) -> sa.Column[int]:
    owner = sa.ForeignKey(f"{table}.id", ondelete="CASCADE")
    return sa.Column(name, Id, owner, primary_key=True, nullable=False, **options)
