"""Cases with their steps and events, the ignore list, and a claim's amount, currency and date of order."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import timedelta
from typing import Any

import sqlalchemy as sa
from alembic import op

from copydetect.photos import Claim
from copydetect.photos.purchase import purchase_names, with_purchase

revision = "0003"
down_revision = "0002"

Id = sa.BigInteger().with_variant(sa.Integer, "sqlite")
_KEYED = ("claim", "customer", "order")
_PAGE = 2000


def upgrade() -> None:
    _add_columns()
    _create_tables()
    connection = op.get_bind()
    known = sa.MetaData()
    known.reflect(connection, only=["records", "unreadable", "matches", "reviews", "cases"])
    tables = known.tables
    for name in ("records", "unreadable"):
        _read_purchases(connection, tables[name])
        _join_cases(name)
    _note_standing_reviews(connection, tables["reviews"], tables["matches"])
    _hold(connection, tables["matches"])
    for name in ("records", "unreadable", "matches"):
        op.create_index(f"ix_{name}_case_id", name, ["case_id"])
    _open_cases(connection, known)
    _create_indexes()


def _required(name: str, *args: Any, **options: Any) -> sa.Column[Any]:
    return sa.Column(name, *args, nullable=False, **options)


def _id() -> sa.Column[int]:
    return sa.Column("id", Id, primary_key=True, autoincrement=False)


def _add_columns() -> None:
    for name in ("events", "ignored"):
        op.add_column("state", _required(name, Id, server_default="0"))
    for table in ("records", "unreadable"):
        op.add_column(table, sa.Column("amount", sa.BigInteger))
        op.add_column(table, _required("currency", sa.Text, server_default=""))
        op.add_column(table, sa.Column("ordered_at", sa.DateTime))
        op.add_column(table, sa.Column("case_id", Id))
    for name in ("review_id", "case_id", "ignored"):
        op.add_column("matches", sa.Column(name, Id))
    op.add_column("matches", sa.Column("reviewer", sa.Text))
    op.add_column("matches", sa.Column("decided_at", sa.DateTime))
    for table, name in (("matches", "altered"), ("matches", "holds"), ("settled", "holds")):
        op.add_column(table, _required(name, sa.Boolean, server_default="0"))
    op.add_column("reviews", sa.Column("batch", Id))


def _create_tables() -> None:
    def of_case() -> sa.Column[int]:
        return _required("case_id", Id, sa.ForeignKey("cases.id", ondelete="CASCADE"), index=True)

    texts = (*_KEYED, "product", "owner", "search", "currency", "intake", "status", "announced", "finding")
    op.create_table(
        "cases",
        _id(),
        *(_required(name, sa.Text) for name in texts),
        *(_required(name, sa.Integer) for name in ("week", "pairs", "undecided", "photos", "unread", "unchecked")),
        *(_required(name, sa.DateTime) for name in ("moment", "added_at")),
        *(_required(name, sa.Boolean) for name in ("dated", "queued")),
        _required("stake", sa.BigInteger),
        _required("score", sa.Double),
        sa.Column("amount", sa.BigInteger),
        sa.Column("waited", sa.Double),
        sa.Column("sent", sa.JSON),
        *(sa.Column(name, Id) for name in ("cover", "step")),
        *(sa.Column(name, sa.Text) for name in ("reviewer", "assignee")),
        *(sa.Column(name, sa.DateTime) for name in ("queued_at", "decided_at", "assigned_until")),
    )
    op.create_table(
        "steps",
        _id(),
        of_case(),
        *(_required(name, sa.Text) for name in ("kind", "by", "note")),
        sa.Column("outcome", sa.Text),
        _required("changes", sa.JSON),
        _required("at", sa.DateTime),
        _required("batch", Id, index=True),
        sa.Column("former_customer", sa.Text, index=True),
    )
    op.create_table(
        "events",
        _id(),
        of_case(),
        sa.Column("match_id", Id, sa.ForeignKey("matches.id", ondelete="CASCADE"), index=True),
        *(_required(name, sa.Text) for name in ("type", "owner")),
        _required("at", sa.DateTime),
        _required("data", sa.JSON),
    )
    op.create_table("receivers", sa.Column("address", sa.Text, primary_key=True), _required("delivered", Id))
    op.create_table(
        "ignored",
        _id(),
        _required("picture", sa.LargeBinary),
        _required("digest", sa.Text, unique=True),
        *(_required(name, sa.Text) for name in ("by", "note")),
        _required("at", sa.DateTime),
        sa.Column("record_id", Id, sa.ForeignKey("records.id", ondelete="SET NULL"), index=True),
        _required("swept", sa.Boolean),
    )


def _create_indexes() -> None:
    def index(table: str, name: str, *columns: Any, where: str = "") -> None:
        sqlite = sa.text(f"{where} = 1" if where.isidentifier() else where)
        partial: dict[str, Any] = {"sqlite_where": sqlite, "postgresql_where": sa.text(where)} if where else {}
        op.create_index(f"ix_{table}_{name}", table, list(columns), **partial)

    for name in ("claim", "customer", "moment", "added_at"):
        index("cases", name, name)
    index("cases", "status", "status", "moment", "id", "queued")
    index("cases", "stake", "status", "stake", "score", "id", "queued")
    index("cases", "weeks", "week", "finding", "status", "currency", "stake", "unchecked")
    index("cases", "waits", "week", "queued", "queued_at", "waited", where="queued_at IS NOT NULL")
    index("cases", "queue_stake", "stake", "score", "id", where="queued")
    index("cases", "queue_score", "score", "stake", "id", where="queued")
    index("cases", "queue_moment", "moment", "id", where="queued")
    index("cases", "queue_age", "queued_at", where="queued")
    index("cases", "assignee", "assignee", where="assignee IS NOT NULL")
    for table in ("cases", "matches"):
        index(table, "decided", "decided_at", where="decided_at IS NOT NULL")
        index(table, "reviewer", "reviewer", "decided_at", where="reviewer IS NOT NULL")
    op.drop_index("ix_matches_score")
    index("matches", "lists", "score", "id", "decision", "holds", "relation", "altered", "ignored")
    index("matches", "ignored", "ignored", where="ignored IS NOT NULL")
    index("reviews", "batch", "batch")
    index("reviews", "reviewer", "reviewer", "id")
    index("events", "owner", "owner", "id")


def _pages(connection: sa.Connection, query: sa.Select, id: sa.ColumnElement[Any]) -> Iterator[list[sa.Row]]:
    """`id` is the query's first column."""
    after = 0
    while page := list(connection.execute(query.where(id > after).order_by(id).limit(_PAGE))):
        yield page
        after = page[-1][0]


def _update(connection: sa.Connection, table: sa.Table, rows: list[dict[str, Any]]) -> None:
    if rows:
        connection.execute(table.update().where(table.c.id == sa.bindparam("own_id")), rows)


def _read_purchases(connection: sa.Connection, table: sa.Table) -> None:
    """Each row stands alone, as the manifest that it came in is no longer known."""
    for page in _pages(connection, sa.select(table.c.id, table.c.extra), table.c.id):
        claims = {row.id: with_purchase(Claim(extra=row.extra)) for row in page if purchase_names(row.extra)}
        rows = [
            {
                "own_id": id,
                "amount": None if claim.amount is None else int(claim.amount * 1000),
                "currency": claim.currency,
                "ordered_at": claim.ordered_at and claim.ordered_at.replace(tzinfo=None),
            }
            for id, claim in claims.items()
        ]
        _update(connection, table, rows)


def _join_cases(table: str) -> None:
    firsts = " UNION ALL ".join(
        f"SELECT id, claim FROM {name} WHERE claim <> '' AND source = 'claim'" for name in ("records", "unreadable")
    )
    op.execute(
        f"UPDATE {table} SET case_id = firsts.id FROM "
        f"(SELECT min(id) AS id, claim FROM ({firsts}) AS sent GROUP BY claim) AS firsts "
        f"WHERE firsts.claim = {table}.claim AND source = 'claim'"
    )
    op.execute(f"UPDATE {table} SET case_id = id WHERE claim = '' AND source = 'claim'")


def _note_standing_reviews(connection: sa.Connection, reviews: sa.Table, matches: sa.Table) -> None:
    op.execute("UPDATE reviews SET batch = id")
    for page in _pages(connection, sa.select(matches.c.id).where(matches.c.decision.is_not(None)), matches.c.id):
        standing: dict[int, list[sa.Row]] = defaultdict(list)
        steps = sa.select(reviews).where(reviews.c.match_id.between(page[0].id, page[-1].id)).order_by(reviews.c.id)
        for step in connection.execute(steps):
            standing[step.match_id] = standing[step.match_id][:-1] if step.undo else [*standing[step.match_id], step]
        last = (kept[-1] for kept in standing.values() if kept)
        rows = [
            {"own_id": one.match_id, "review_id": one.id, "reviewer": one.reviewer, "decided_at": one.at}
            for one in last
        ]
        _update(connection, matches, rows)


def _hold(connection: sa.Connection, matches: sa.Table) -> None:
    """By the default rules. Of a settled pair, only whether it was part of the photo's answer is known."""
    connection.execute(matches.update().values(altered=sa.func.json_array_length(matches.c.judgement["changed"]) > 0))
    op.execute(
        "UPDATE matches SET holds = (relation <> 'same_order' OR altered), case_id = (SELECT case_id FROM records "
        "WHERE id = CASE direction WHEN 'reference_is_later' THEN reference_id ELSE query_id END)"
    )
    op.execute("UPDATE settled SET holds = told")


_SENT = 'id, case_id, claim, customer, "order", sent, product, owner, amount, currency, submitted_at, added_at'
_PHOTOS = f"""
    SELECT {_SENT}, true AS readable, verdict IS NULL AND NOT to_check AS unchecked,
        (verdict IS NULL AND to_check) OR EXISTS (SELECT 1 FROM rechecks WHERE record_id = records.id) AS busy,
        EXISTS (SELECT 1 FROM candidates WHERE record_id = records.id
                AND CAST(judgement AS TEXT) LIKE '%"verdict": "unreadable"%') AS unread
    FROM records WHERE case_id BETWEEN :first AND :last
    UNION ALL SELECT {_SENT}, false, false, false, true FROM unreadable
    WHERE case_id BETWEEN :first AND :last AND NOT EXISTS (SELECT 1 FROM records WHERE records.key = unreadable.key)
    ORDER BY id
"""
_PAIRS = """
    SELECT case_id, score, decision, reviewer, decided_at, query_id, reference_id, found_at FROM matches
    WHERE holds AND case_id BETWEEN :first AND :last
    UNION ALL SELECT case_id, score, decision, reviewer, decided_at, record_id, record_id, added_at
    FROM settled JOIN records ON records.id = record_id WHERE holds AND case_id BETWEEN :first AND :last
"""


def _open_cases(connection: sa.Connection, known: sa.MetaData) -> None:
    """No event tells of them: the shop has had its answers."""
    photos_of = sa.text(_PHOTOS).columns(sent=sa.JSON, submitted_at=sa.DateTime, added_at=sa.DateTime)
    pairs_of = sa.text(_PAIRS).columns(decided_at=sa.DateTime, found_at=sa.DateTime)
    cases = known.tables["cases"]
    cases.c.sent.type = sa.JSON(none_as_null=True)
    for first in range(1, connection.scalar(sa.text("SELECT records FROM state")) + 1, _PAGE):
        photos: dict[int, list[sa.Row]] = defaultdict(list)
        pairs: dict[int, list[sa.Row]] = defaultdict(list)
        for found, query in ((photos, photos_of), (pairs, pairs_of)):
            for row in connection.execute(query, {"first": first, "last": first + _PAGE - 1}):
                found[row.case_id].append(row)
        if photos:
            connection.execute(
                cases.insert(), [_fields(id, own) | _review(own, pairs[id]) for id, own in photos.items()]
            )


def _fields(id: int, photos: list[sa.Row]) -> dict[str, Any]:
    names = (*_KEYED, "product", "owner", "amount", "currency", "submitted_at")
    first = {name: next((one for one in photos if getattr(one, name) not in ("", None)), photos[0]) for name in names}
    fields = {name: getattr(photo, name) for name, photo in first.items()}
    submitted_at = fields.pop("submitted_at")
    moment = submitted_at or photos[0].added_at
    return fields | {
        "id": id,
        "sent": {name: first[name].sent[name] for name in _KEYED if name in (first[name].sent or {})} or None,
        "search": "\n".join(fields[name] for name in _KEYED).casefold(),
        "stake": fields["amount"] or 0,
        "currency": first["amount"].currency or fields["currency"],
        "moment": moment,
        "dated": bool(submitted_at),
        "week": (moment - timedelta(moment.weekday())).toordinal(),
        "added_at": photos[0].added_at,
    }


def _review(photos: list[sa.Row], pairs: list[sa.Row]) -> dict[str, Any]:
    holding = [pair for pair in pairs if pair.decision != "rejected"]
    undecided = [pair.found_at for pair in holding if not pair.decision]
    status = "pending" if holding else "incomplete" if any(one.unread or one.busy for one in photos) else "clear"
    confirmed = any(pair.decision == "confirmed" for pair in pairs)
    best = max(holding, key=lambda pair: (pair.score, -pair.query_id, -pair.reference_id), default=None)
    own = {photo.id for photo in photos if photo.readable}
    decided_at, reviewer = max([(pair.decided_at, pair.reviewer) for pair in pairs if pair.decision] or [(None, None)])
    queued_at = min(undecided or [pair.found_at for pair in pairs], default=None)
    return {
        "intake": "all",
        "status": status,
        "announced": status,
        "finding": "confirmed" if confirmed else "open" if holding else "rejected" if pairs else "",
        "queued": bool(undecided),
        "queued_at": queued_at,
        "waited": (decided_at - queued_at).total_seconds() if queued_at and decided_at and not undecided else None,
        "score": best.score if best else 0.0,
        "pairs": len(holding),
        "undecided": len(undecided),
        "photos": len(photos),
        "unread": sum(photo.unread for photo in photos),
        "unchecked": sum(photo.unchecked for photo in photos),
        "cover": min(own & {best.query_id, best.reference_id} if best else own, default=None),
        "reviewer": reviewer,
        "decided_at": decided_at,
    }
