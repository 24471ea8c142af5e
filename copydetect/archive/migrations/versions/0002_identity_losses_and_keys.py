"""The archive's identity, and the uploads under way."""

import uuid

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

Id = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def upgrade() -> None:
    identity = op.create_table("identity", sa.Column("id", sa.Text, primary_key=True))
    op.bulk_insert(identity, [{"id": uuid.uuid4().hex}])
    op.create_table(
        "uploads", sa.Column("digest", sa.Text, primary_key=True), sa.Column("at", sa.DateTime, nullable=False)
    )
    op.create_table("lost", _part_of("file_id", "files", primary_key=True))
    op.execute("INSERT INTO lost SELECT DISTINCT file_id FROM vectors WHERE description IS NULL")
    op.create_table("rechecks", _part_of("record_id", "records", primary_key=True))


def _part_of(name: str, table: str, **options: bool) -> sa.Column[int]:
    return sa.Column(name, Id, sa.ForeignKey(f"{table}.id", ondelete="CASCADE"), nullable=False, **options)
