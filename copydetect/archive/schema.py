"""The archive's tables. A change here needs a migration, and `REVISION` set to it.

Ids come from the counters in `state`, never from the database: so they follow commit order, are never used twice,
and can be copied from one kind of database to another.
"""

from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    DateTime,
    Dialect,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    TypeDecorator,
    UniqueConstraint,
    text,
)

from copydetect.archive.values import in_utc

REVISION = "0005"
UNCHECKED = "verdict IS NULL AND NOT to_check AND case_id IS NOT NULL"  # the records that await a backfill
Id = BigInteger().with_variant(Integer, "sqlite")  # only there does a key become SQLite's own row number


class Moment(TypeDecorator[datetime]):
    """Stored in UTC without a zone, which both databases treat alike."""

    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and in_utc(value).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


def storable(words: str) -> str:
    """PostgreSQL refuses a NUL, and both drivers refuse half a surrogate pair."""
    return words.encode("utf-8", "backslashreplace").decode().replace("\0", "\\x00")


class Words(TypeDecorator[str]):
    """Text from users."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return value and storable(value)


class Amount(TypeDecorator[Decimal]):
    """Stored in thousandths, since SQLite has no exact fractions."""

    impl = BigInteger
    cache_ok = True

    def process_bind_param(self, value: Decimal | None, dialect: Dialect) -> int | None:
        return None if value is None else int(value * 1000)

    def process_result_value(self, value: int | None, dialect: Dialect) -> Decimal | None:
        return None if value is None else Decimal(value) / 1000


def _required(name: str, *args: Any, **options: Any) -> Column[Any]:
    return Column(name, *args, nullable=False, **options)


def _id(name: str = "id") -> Column[Any]:
    return Column(name, Id, primary_key=True, autoincrement=False)


def _part_of(name: str, table: str, **options: Any) -> Column[Any]:
    return _required(name, Id, ForeignKey(f"{table}.id", ondelete="CASCADE"), **options)


def _partial(name: str, condition: str, *columns: Any) -> Index:
    """SQLite uses it only for a query that spells the condition as it does here, and writes true as 1."""
    sqlite = text(f"{condition} = 1" if condition.isidentifier() else condition)
    return Index(name, *columns, sqlite_where=sqlite, postgresql_where=text(condition))


def _submission(*indexed: str) -> list[Column[Any]]:
    return [
        _id(),
        _required("key", Text, unique=True),
        *(_required(name, Words, index=name in indexed) for name in ("claim", "customer", "order")),  # by `id_key`
        Column("sent", JSON(none_as_null=True)),  # those of the three that were sent in another spelling
        *(_required(name, Words) for name in ("name", "product", "category", "source", "shoot", "owner", "search")),
        Column("submitted_at", Moment),
        _required("extra", JSON),
        _required("added_at", Moment, index=True),
        _required("moment", Moment, index=True),  # submitted_at, or else added_at
        _required("release", Text),
        Column("amount", Amount),
        _required("currency", Text, server_default=""),
        Column("ordered_at", Moment),
        Column("case_id", Id, index=True),  # none for the catalogue
    ]


metadata = MetaData()
_score, _case_score, _stake = _required("score", Double), _required("score", Double), _required("stake", Amount)
_BY_STAKE, _BY_SCORE = (_stake.desc(), _case_score.desc()), (_case_score.desc(), _stake.desc())
# With these, an index has all that the lists ask, so that a count reads no row.
_SOUGHT = ("reviewer", "decided_at", "search")
_LISTED = ("holds", "relation", "altered", "ignored", "backfilled", "verdict", "found_at", *_SOUGHT)

state = Table(
    "state",
    metadata,
    _id(),
    *(_required(name, Id) for name in ("changes", "files", "files_gone", "records", "matches", "reviews", "turns")),
    *(_required(name, Id, server_default="0") for name in ("events", "ignored")),
)
identity = Table("identity", metadata, Column("id", Text, primary_key=True))  # one row, which the store repeats
uploads = Table("uploads", metadata, Column("digest", Text, primary_key=True), _required("at", Moment))
changes = Table(
    "changes",
    metadata,
    _id("number"),
    _required("kind", Text),
    _required("encoder", Text),
    Column("vector_id", Id),
    Column("digest", Text),
    Index("ix_changes_kind", "kind", "encoder"),
)
files = Table(
    "files",
    metadata,
    _id(),
    _required("digest", Text, unique=True),
    _required("width", Integer),
    _required("height", Integer),  # both are 0 for a file that only holds pictures, such as a PDF
)
readings = Table(
    "readings",
    metadata,
    _part_of("file_id", "files", primary_key=True),
    _required("provenance", JSON),
    _required("unread", Words),
    Column("cover", JSON(none_as_null=True)),  # the first of its parts
)
parts = Table(
    "parts",
    metadata,
    _part_of("file_id", "files", primary_key=True),
    _part_of("picture_id", "files", primary_key=True, index=True),  # the file itself, for a TIFF's first page
    _required("number", Integer),
    _required("part", JSON),
)
records = Table(
    "records",
    metadata,
    *_submission("claim"),
    _required("file_id", Id, ForeignKey("files.id")),
    _required("to_check", Boolean),  # it joined in order to be checked
    Column("verdict", Text),  # once it has been
    Column("painted", Words),  # the detail of its `altered_within_claim`
    _required("held", Boolean, server_default="0"),  # a hold rule fitted one of its signals
    Column("checked_to", Id),  # the last record there was at its check, if that came later than its joining
    _required("quiet", Boolean, server_default="0"),  # a backfill checked it, so no rule holds it
    Index("ix_records_holders", "file_id", "source", "moment", "id"),
    Index("ix_records_customers", "customer", "id"),
    Index("ix_records_orders", "order", "id"),
    Index("ix_records_product", "product", "source", "id"),
    _partial("ix_records_unchecked", UNCHECKED, "moment", "id"),
)
lost = Table("lost", metadata, _part_of("file_id", "files", primary_key=True))  # missing or damaged when last read
rechecks = Table("rechecks", metadata, _part_of("record_id", "records", primary_key=True))
backlog = Table("backlog", metadata, _part_of("record_id", "records", primary_key=True))  # signals are yet to come
unreadable = Table("unreadable", metadata, *_submission("claim", "customer", "order"), _required("error", Words))
encoders = Table(
    "encoders",
    metadata,
    Column("id", Text, primary_key=True),
    _required("embedded_to", Id),  # every file up to this id has its vectors
    _required("used_at", Moment),
)
vectors = Table(
    "vectors",
    metadata,
    _id(),  # the number of the change that added it
    _required("encoder", Text),
    _part_of("file_id", "files"),
    Column("description", LargeBinary),  # empty for a blank photo, and NULL if the photo's bytes were lost
    UniqueConstraint("file_id", "encoder", name="uq_vectors_file"),
    Index("ix_vectors_encoder", "encoder", "id"),
)
shards = Table(
    "shards",
    metadata,
    Column("key", Text, primary_key=True),
    _required("encoder", Text),
    _required("sha256", Text),
    *(_required(name, Id) for name in ("first", "last", "photos", "built_at")),
)
matches = Table(
    "matches",
    metadata,
    _id(),
    _part_of("query_id", "records"),
    _part_of("reference_id", "records", index=True),
    *(_required(name, Text) for name in ("relation", "direction", "verdict", "release")),
    _score,
    _required("judgement", JSON),
    Column("parts", JSON(none_as_null=True)),  # the page or frame of each side, if either has any
    _required("found_at", Moment),
    Column("decision", Text),
    Column("review_id", Id),  # the review that stands, with its reviewer and time
    Column("reviewer", Words),
    Column("decided_at", Moment),
    Column("case_id", Id, index=True),  # of the later photo
    _required("altered", Boolean, server_default="0"),
    _required("holds", Boolean, server_default="0"),  # a hold rule fitted it, and it isn't ignored
    Column("ignored", Id),  # the entry of the ignore list that explains it
    _required("quiet", Boolean, server_default="0"),  # no rule is put to it, and no event has told of it
    _required("backfilled", Boolean, server_default="0"),
    _required("search", Words, server_default=""),  # that of both records
    UniqueConstraint("query_id", "reference_id", name="uq_matches_pair"),
    # Led by another column and not partial, SQLite would use such an index for any query.
    Index("ix_matches_lists", _score.desc(), "id", "decision", *_LISTED),
    _partial("ix_matches_holding", "holds", "decision", _score.desc(), "id", *_LISTED),
    _partial("ix_matches_decisions", "decision IS NOT NULL", "decision", _score.desc(), "id", *_LISTED),
    _partial("ix_matches_backfilled", "backfilled", _score.desc(), "id", "decision", *_LISTED),
    _partial("ix_matches_same_order", "relation = 'same_order'", _score.desc(), "id", "decision", *_LISTED),
    _partial("ix_matches_ignored", "ignored IS NOT NULL", "ignored"),
    _partial("ix_matches_decided", "decided_at IS NOT NULL", "decided_at"),
    _partial("ix_matches_reviewer", "reviewer IS NOT NULL", "reviewer", "decided_at"),
)
candidates = Table(
    "candidates",
    metadata,
    _part_of("record_id", "records", primary_key=True),
    Column("rank", Integer, primary_key=True, autoincrement=False),
    _part_of("reference_id", "records", index=True),
    _required("judgement", JSON),
    Column("match_id", Id),
    Column("parts", JSON(none_as_null=True)),
)
reviews = Table(
    "reviews",
    metadata,
    _id(),
    _part_of("match_id", "matches", index=True),
    Column("decision", Text),
    _required("reviewer", Words),
    _required("note", Words),
    _required("at", Moment),
    _required("undo", Boolean),
    Column("batch", Id, index=True),  # the first of the reviews that were made at once
    Index("ix_reviews_reviewer", "reviewer", "id"),
)
settled = Table(
    "settled",  # a decided pair whose other photo has been forgotten
    metadata,
    _id(),  # the pair's
    _part_of("record_id", "records", index=True),
    *(_required(name, Text) for name in ("verdict", "decision")),
    _required("reviewer", Words),
    _required("score", Double),
    _required("decided_at", Moment),
    _required("told", Boolean),
    _required("holds", Boolean, server_default="0"),
)
# `cases.status.refresh` works out all but `intake` and the assignment from the photos, the pairs and the steps.
cases = Table(
    "cases",
    metadata,
    _id(),  # its first photo's
    *(_required(name, Words, index=True) for name in ("claim", "customer")),  # as `id_key` gives them
    Column("sent", JSON(none_as_null=True)),
    *(_required(name, Words) for name in ("order", "product", "owner", "search")),
    Column("amount", Amount),
    _stake,  # the amount or 0, since the two databases sort a NULL differently
    _required("currency", Text),
    _required("moment", Moment, index=True),
    _required("dated", Boolean),
    _required("week", Integer),  # the ordinal of the moment's Monday
    _required("added_at", Moment, index=True),
    *(_required(name, Text) for name in ("intake", "status", "announced", "finding")),
    _required("queued", Boolean),
    Column("queued_at", Moment),
    Column("waited", Double),  # seconds in the queue, once it has left
    _case_score,
    *(_required(name, Integer) for name in ("pairs", "undecided", "photos", "unread", "unchecked")),
    Column("cover", Id),
    Column("step", Id),  # that of the outcome which stands
    Column("reviewer", Words),
    Column("decided_at", Moment),
    Column("assignee", Words),
    Column("assigned_until", Moment),
    Index("ix_cases_status", "status", "moment", "id", "queued"),
    Index("ix_cases_stake", "status", *_BY_STAKE, "id", "queued"),
    Index("ix_cases_score", "status", *_BY_SCORE, "id", "queued"),
    Index("ix_cases_all_stake", *_BY_STAKE, "id"),
    Index("ix_cases_all_score", *_BY_SCORE, "id"),
    Index("ix_cases_counts", "status", "queued", "currency", *_SOUGHT),
    Index("ix_cases_weeks", "week", "finding", "status", "currency", "stake", "unchecked"),
    _partial("ix_cases_waits", "queued_at IS NOT NULL", "week", "queued", "queued_at", "waited"),
    _partial("ix_cases_queue_stake", "queued", *_BY_STAKE, "id"),
    _partial("ix_cases_queue_score", "queued", *_BY_SCORE, "id"),
    _partial("ix_cases_queue_moment", "queued", "moment", "id"),
    _partial("ix_cases_queue_age", "queued", "queued_at", "queued", "currency", *_SOUGHT),
    _partial("ix_cases_decided", "decided_at IS NOT NULL", "decided_at"),
    _partial("ix_cases_reviewer", "reviewer IS NOT NULL", "reviewer", "decided_at"),
    _partial("ix_cases_assignee", "assignee IS NOT NULL", "assignee"),
)
steps = Table(
    "steps",  # a case's outcomes and corrections
    metadata,
    _id(),  # from the counter of reviews, so that one number names any note
    _part_of("case_id", "cases", index=True),
    _required("kind", Text),
    Column("outcome", Text),
    _required("changes", JSON),
    _required("by", Words),
    _required("note", Words),
    _required("at", Moment),
    _required("batch", Id, index=True),
    Column("former_customer", Words, index=True),  # the key of the customer that a correction replaced
)
events = Table(
    "events",
    metadata,
    _id(),
    _part_of("case_id", "cases", index=True),
    Column("match_id", Id, ForeignKey("matches.id", ondelete="CASCADE"), index=True),
    _required("type", Text),
    _required("owner", Words),
    _required("at", Moment),
    _required("data", JSON),
    Index("ix_events_owner", "owner", "id"),
)
receivers = Table(
    "receivers",
    metadata,
    Column("address", Text, primary_key=True),  # hashed, as it may hold a secret
    _required("delivered", Id),  # the last event that it has taken
)
ignored = Table(
    "ignored",
    metadata,
    _id(),
    _required("picture", LargeBinary),  # a PNG
    _required("digest", Text, unique=True),
    _required("by", Words),
    _required("note", Words),
    _required("at", Moment),
    Column("record_id", Id, ForeignKey("records.id", ondelete="SET NULL"), index=True),  # the photo it was cut from
    _required("swept", Boolean),  # every pair that was found before it took effect has been held against it
)
tokens = Table(
    "tokens",
    metadata,
    Column("name", Words, primary_key=True),
    _required("hash", Text, unique=True),
    _required("role", Text),
    _required("created_at", Moment),
    Column("revoked_at", Moment),
)
logins = Table(
    "logins",
    metadata,
    Column("hash", Text, primary_key=True),
    _required("token", Words, ForeignKey("tokens.name")),
    _required("csrf", Text),
    _required("expires_at", Moment),
)
releases = Table(
    "releases",
    metadata,
    Column("id", Text, primary_key=True),
    _required("files", JSON),  # each file's name and SHA-256
)
turns = Table(
    "turns",
    metadata,
    _id(),
    _required("release", Text, ForeignKey("releases.id")),
    _required("encoder", Text),
    _required("version", Text),
    _required("lineage", JSON),
    _required("since", Moment),
    _required("alias_pending", Boolean),
    Column("previous", Id),  # the turn that a rollback returns to
)
# The next two outlive `forget`, so they hold claims and customers only as hashes.
dataset_photos = Table(
    "dataset_photos",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("claim", Text, primary_key=True, index=True),
    Column("version", Text, primary_key=True),
    _required("customer", Text, index=True),
    Column("submitted_at", Moment),
    _required("forgotten", Boolean),
)
forgotten = Table(
    "forgotten",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("claim", Text, primary_key=True),
    _required("erased", Boolean, index=True),  # False until the bytes are dealt with
)
notes = Table("notes", metadata, Column("name", Words, primary_key=True), _required("value", JSON))
