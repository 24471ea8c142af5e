"""Keeping the archive's derived parts ready and small, and telling what is out of step."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from more_itertools import chunked

from copydetect.archive import Archive, Live, NotFound
from copydetect.archive.database import PAGE
from copydetect.detector import promotion
from copydetect.detector.backlog import work_off
from copydetect.detector.rechecking import recheck
from copydetect.detector.results import Status
from copydetect.detector.runtime import Runtime
from copydetect.photos import UnreadablePhoto
from copydetect.storage import Damaged, Missing

WAITING = "waiting"  # the note with the encoder of a candidate that has passed the gate, and is not yet decided on
_UNDER_WAY = timedelta(seconds=30)  # from a check's look at the ignore list until its answer is stored
_BACKLOG_SECONDS = 30  # of each round of a service, whose claims come first
_SAMPLE = 20  # photos that `status` reads; `verify` reads them all


def maintain(runtime: Runtime) -> None:
    archive = runtime.archive
    runtime.follow()
    with archive.database.lock("upkeep", wait=False) as taken:  # one replica is enough
        if not taken:
            return
        try:
            archive.forgetting.erase()
        finally:  # a bucket may refuse a file for months
            archive.database.flush_log()
            for turn in filter(None, (archive.releases.live(), archive.releases.previous())):
                if _backlog(archive, turn):
                    runtime.embed(runtime.release(turn.release))
                runtime.sharding.grow(turn.encoder, wait=False)
            work_off(runtime, archive.readings.backlog(), _BACKLOG_SECONDS)
            recheck(runtime)
            _sweep_again(runtime)


def _sweep_again(runtime: Runtime) -> None:
    """For the checks that were under way as an entry joined the ignore list, and a sweep that was cut short."""
    archive = runtime.archive
    for id in archive.ignored.unswept(datetime.now(UTC) - _UNDER_WAY):
        with suppress(NotFound, UnreadablePhoto):  # removed a moment ago; or damaged, which `verify` tells
            if live := archive.releases.live():
                runtime.sweep(runtime.release(live.release), id)
                archive.ignored.swept(id)


def tidy(runtime: Runtime, grace: timedelta) -> None:
    archive, before = runtime.archive, datetime.now(UTC) - grace
    for some in chunked(archive.losses.known(), PAGE):  # they may have been put back
        archive.losses.examine(some)
    # Only for a moment, as a rollback waits for it. A promotion that begins later uses its encoder, which keeps it.
    with archive.lock(promotion.LOCK):
        ready = {turn.encoder for turn in (archive.releases.live(), archive.releases.previous()) if turn}
    for encoder in archive.vectors.encoders():
        if encoder in ready:
            archive.vectors.retry_lost(encoder)
        elif encoder != archive.notes.get(WAITING):
            archive.vectors.drop(encoder, before)
    runtime.sharding.purge()
    archive.forgetting.sweep(before)
    archive.shards.drop_stale_copies()
    work_off(runtime, archive.readings.backlog())
    maintain(runtime)


def cutoff(runtime: Runtime, days: int | None = None) -> datetime | None:
    """The moment `days` ago, by default the start of the retention period if there is one."""
    days = days or runtime.settings.archive.retention_days
    return datetime.now(UTC) - timedelta(days) if days else None


def status(runtime: Runtime) -> Status:
    archive = runtime.archive
    live, previous = archive.releases.live(), archive.releases.previous()
    photos, files = archive.records.count(), archive.changes.head().files
    archive.losses.examine_some(_SAMPLE)
    if not live:
        problems = "No release is live yet: run `copydetect retrain`.", *_other_problems(runtime, None)
        return Status(photos, files, 0, 0, None, None, 0, True, problems)
    backlog, unindexed = _backlog(archive, live), archive.vectors.lost(live.encoder)
    index_problems = [*_index_problems(archive, live, backlog, sorted({*unindexed, *archive.losses.known()}))]
    return Status(
        photos,
        files,
        files - backlog - len(unindexed),
        len(archive.shards.of(live.encoder)),
        live,
        previous,
        _backlog(archive, previous) if previous else 0,
        not index_problems,
        (*index_problems, *_other_problems(runtime, live)),
    )


def _backlog(archive: Archive, turn: Live) -> int:
    return archive.vectors.count_lacking(turn.encoder, archive.changes.head(turn.encoder).embedded_to or 0)


def _index_problems(archive: Archive, live: Live, backlog: int, lost: list[str]) -> Iterator[str]:
    if backlog:
        yield f"Photos not yet embedded by the live release: {backlog:,}. The next check embeds them."
    for shard in archive.shards.of(live.encoder):
        try:
            archive.shards.file(shard)
        except (Missing, Damaged) as error:
            yield f"The index file {error}. The next check by a new process rebuilds it."
    if lost:
        yield (
            f"Photos whose files are missing or damaged: {len(lost):,}, such as {lost[0]}. "
            "`copydetect verify` lists them."
        )


def _other_problems(runtime: Runtime, live: Live | None) -> Iterator[str]:
    archive = runtime.archive
    if (before := cutoff(runtime)) and (doubt := archive.forgetting.doubt(before)):
        yield doubt
    try:
        if live:
            archive.releases.folder(live.release)
    except Damaged as error:
        yield str(error)
    if versions := archive.datasets.holding_forgotten():
        yield f"Dataset versions that hold forgotten photos: {', '.join(versions)}. See `copydetect dataset purge`."
