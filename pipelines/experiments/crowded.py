"""Fills an archive's tables with two years of claims, by SQL alone: they have no photos and no vectors.

A claim has two records, and a customer three claims. Both photos of every fifth claim match an earlier claim's, and a
quarter of those pairs are confirmed. One picture links a hundred claims. The first hundredth is still unchecked.
"""

from datetime import UTC, datetime, timedelta

import sqlalchemy as sa

from copydetect.archive import Archive, schema
from copydetect.decision import Judgement, Verdict

_SPAN = timedelta(days=730)
_WIDELY_SHARED = 100
_JUDGEMENT = Judgement(Verdict.COPY, 0.9, 0.5, 300, reasons=("cropped to 80%", "colours changed")).to_json()


def crowd(archive: Archive, records: int) -> None:
    """`records` is rounded down to tens."""
    claims, embedded = records // 10 * 5, archive.database.embedded
    start = (datetime.now(UTC) - _SPAN).replace(tzinfo=None, microsecond=0)
    step, monday = int(_SPAN.total_seconds()) // claims, (start - timedelta(start.weekday())).toordinal()
    into_week = int((start - datetime.fromordinal(monday)).total_seconds())

    def moment(claim: str) -> str:
        if embedded:
            return f"datetime('{start}', (({claim}) * {step}) || ' seconds') || '.000000'"
        return f"timestamp '{start}' + ({claim}) * {step} * interval '1 second'"

    def ids(claim: str) -> dict[str, str]:
        customer = f"'buyer' || (({claim}) / 3 * 7919 % 999983) || '@example.com'"
        fields = {"claim": f"'c-' || (1000000 + {claim})", "customer": customer, "order": f"'o' || ({claim}) * 13"}
        return fields | {"search": " || '\n' || ".join(fields.values())}

    own, flagged, decided = "(n + 1) / 2", "n % 5 = 0", "n % 20 = 0"
    earlier = f"CASE WHEN n % {max(2, claims // 5 * 2 // _WIDELY_SHARED)} = 0 THEN 1 ELSE {own} * 5 - 3 END"
    amount = "CASE WHEN n % 4 > 0 THEN n * 7919 % 30000 * 10 END"
    record = {
        **ids(own),
        **dict.fromkeys(("submitted_at", "added_at", "moment"), moment(own)),
        **dict.fromkeys(("product", "category", "shoot", "owner"), "''"),
        **{"id": "n", "key": "'k' || (10000000 + n)", "name": "'photo.jpg'", "source": "'claim'", "extra": "'{}'"},
        **{"release": "'r'", "file_id": "1", "to_check": "false", "case_id": f"{own} * 2 - 1"},
        "verdict": f"CASE WHEN n > {records // 100} THEN 'distinct' END",
    }
    pair = {
        **{"id": "n", "query_id": f"{own} * 10 - n % 2", "reference_id": f"({earlier}) * 2 - n % 2"},
        **{"relation": "'other_customer'", "direction": "'query_is_later'", "verdict": "'copy'", "release": "'r'"},
        **{"score": "0.5 + n * 7919 % 501 / 1000.0", "judgement": ":judgement", "holds": "true"},
        **{"found_at": moment(f"{own} * 5"), "case_id": f"{own} * 10 - 1"},
        "search": f"{ids(f'{own} * 5')['search']} || '\n' || {ids(earlier)['search']}",
        **_when(f"{own} % 4 = 0", decision="'confirmed'", reviewer="'rae'", decided_at=moment(f"{own} * 5")),
    }
    case = {
        **ids("n"),
        **dict.fromkeys(("moment", "added_at"), moment("n")),
        **dict.fromkeys(("product", "owner", "announced"), "''"),
        **dict.fromkeys(("pairs", "undecided"), f"CASE WHEN {flagged} THEN 2 ELSE 0 END"),
        **{"id": "2 * n - 1", "cover": "2 * n - 1", "dated": "true", "intake": "'all'", "currency": "'EUR'"},
        **{"photos": "2", "unread": "0", "unchecked": "0", "amount": amount, "stake": f"coalesce({amount}, 0)"},
        "week": f"{monday} + (n * {step} + {into_week}) / 604800 * 7",
        "status": f"CASE WHEN {flagged} THEN 'pending' ELSE 'clear' END",
        "finding": f"CASE WHEN {decided} THEN 'confirmed' WHEN {flagged} THEN 'open' ELSE '' END",
        "queued": f"{flagged} AND NOT {decided}",
        "score": f"CASE WHEN {flagged} THEN 0.5 + n * 13 % 501 / 1000.0 ELSE 0 END",
        **_when(flagged, queued_at=moment("n")),
        **_when(decided, reviewer="'rae'", decided_at=moment("n")),
    }
    counts = {schema.records: 2 * claims, schema.matches: claims // 5 * 2, schema.cases: claims}
    with archive.database.write() as transaction:
        transaction.insert(schema.files, [{"id": 1, "digest": "0" * 64, "width": 4, "height": 3}])
        for (table, count), values in zip(counts.items(), (record, pair, case), strict=True):
            _insert(transaction.connection, table, count, values)
        transaction.counters.update(files=1, records=counts[schema.records], matches=counts[schema.matches])
    if not embedded:  # as autovacuum soon would
        archive.database.write_alone(sa.text("VACUUM ANALYZE"))


def _when(condition: str, **values: str) -> dict[str, str]:
    return {name: f"CASE WHEN {condition} THEN {value} END" for name, value in values.items()}


def _insert(connection: sa.Connection, table: sa.Table, count: int, values: dict[str, str]) -> None:
    """Each value is SQL in which `n` counts from 1. The indexes are built afterwards, which is quicker."""
    numbers = (
        f"WITH RECURSIVE numbers(n) AS (SELECT CAST(1 AS bigint) UNION ALL SELECT n + 1 FROM numbers WHERE n < {count})"
    )
    names = ", ".join(f'"{name}"' for name in values)
    insert = sa.text(f"INSERT INTO {table.name} ({names}) {numbers} SELECT {', '.join(values.values())} FROM numbers")
    for index in table.indexes:
        index.drop(connection)
    judgement = [sa.bindparam("judgement", _JUDGEMENT, sa.JSON)] if "judgement" in values else []
    connection.execute(insert.bindparams(*judgement))
    for index in table.indexes:
        index.create(connection)
