"""Every list, search and page of the service, on an archive with many records."""

import time
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from statistics import median
from typing import Any, get_args

import httpx
import psutil

from copydetect.archive import Archive, Role
from copydetect.archive.cases.values import CaseOrder
from copydetect.cli.console import note, progress
from copydetect.errors import CopydetectError
from pipelines.experiments.crowded import crowd
from pipelines.experiments.output import ResultTable
from pipelines.experiments.scratch import scratch_workspace, served

_FEWEST, _TIMES = 100, 3
# One claim; some thousands; all; none; and the same that are too short for a trigram.
_SEARCHES = ("c-1000025", "c-101", "buyer1", "example.com", "nobody", "c", "zz")


def pages(records: int, server: str | None) -> ResultTable:
    if records < _FEWEST:
        raise CopydetectError(f"The part pages needs an --archive of at least {_FEWEST}.")
    with scratch_workspace(server) as workspace, Archive.open(workspace) as archive:
        note(f"Filling the archive with {records:,} records")
        crowd(archive, records)
        token = archive.tokens.create("bench", Role.ADMIN)
        rows: list[dict[str, Any]] = []
        with served(workspace, "/healthz") as (client, process):
            client.post("/login", data={"token": token})
            for address in progress(list(_addresses(records)), label="Asking"):
                wall, cpu = zip(*(_timed(client, process, address) for _ in range(_TIMES)), strict=True)
                rows.append({"address": address, "ms": median(wall), "service_cpu_ms": median(cpu)})
    title = f"The median of {_TIMES} requests, at {records:,} records on {'PostgreSQL' if server else 'SQLite'}"
    return ResultTable("pages", title, sorted(rows, key=lambda row: row["ms"], reverse=True))


def _timed(client: httpx.Client, service: psutil.Process, address: str) -> tuple[float, float]:
    wall, cpu = time.perf_counter(), sum(service.cpu_times()[:2])
    client.get(address).raise_for_status()
    return 1000 * (time.perf_counter() - wall), 1000 * (sum(service.cpu_times()[:2]) - cpu)


def _addresses(records: int) -> Iterator[str]:
    lately, middle = (datetime.now(UTC) - timedelta(days=30)).date(), records // 20
    for tab in ("queue", "decided", "clear", "all"):
        yield from (f"/?status={tab}&sort={sort}" for sort in get_args(CaseOrder))
    for text in _SEARCHES:
        yield from (f"{page}search={text}" for page in ("/?", "/?status=all&sort=newest&", "/pairs?", "/linked?"))
        yield from (f"/v1/{name}?search={text}" for name in ("cases", "matches"))
    for asked in ("reviewer=rae", f"decided_since={lately}", "customer=buyer7919@example.com", "at=9950"):
        yield from (f"/?{asked}", f"/pairs?{asked}")
    for asked in ("status=all", "status=unsure", "sort=newest", "verdict=same_scene", f"since={lately}"):
        yield f"/pairs?{asked}"
    yield from ("/?currency=USD", "/pairs", f"/pairs/{middle}", f"/pairs/{middle}?search=example.com")
    yield from ("/cases/1", f"/cases/{middle * 10 - 1}", "/linked", "/linked?claim=c-1000001", "/ignored", "/rules")
    yield from ("/overview", "/overview?weeks=52", "/metrics", "/v1/cases", "/v1/matches", "/v1/claims/c-1000025")
    yield from ("/v1/events", "/v1/matches.csv?search=c-10000")
