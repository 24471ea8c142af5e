"""The detector."""

from __future__ import annotations

import tempfile
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack, nullcontext
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, cast

from copydetect.archive import Archive, Candidate, Forgotten, Ignored, Live, Match, MatchFilter, Pair, Portion
from copydetect.decision import Verdict
from copydetect.detector import promotion, rechecking, upkeep
from copydetect.detector.backfill import backfill
from copydetect.detector.backlog import work_off
from copydetect.detector.checking import Checking, stored
from copydetect.detector.closing import closing
from copydetect.detector.grouping import groups_of, originals_first
from copydetect.detector.intake import Intake, Job, timed
from copydetect.detector.loading import load_release
from copydetect.detector.results import Result, Retrieved, Scan, Status
from copydetect.detector.runtime import Runtime, encoder_of
from copydetect.detector.siblings import Siblings
from copydetect.errors import CopydetectError
from copydetect.photos import Entry, Photo
from copydetect.settings import Settings, Workspace
from copydetect.settings.detection import DetectionSettings
from copydetect.settings.stores import IndexSettings
from copydetect.storage import Missing

if TYPE_CHECKING:
    from copydetect.release import Encoder, Release


class Detector:
    """Safe to share between threads. `add`, `check` and `retrieve` work as they are iterated, and keep the order."""

    def __init__(self, archive: Archive, settings: Settings, release: Release | None = None) -> None:
        """Takes the archive over. With no `release`, each call uses the one that is live when it begins."""
        self.archive, self._fixed = archive, release
        self._runtime = Runtime(archive, settings)
        self._folder: tempfile.TemporaryDirectory[str] | None = None

    @classmethod
    def open(cls, workspace: Workspace, release: Release | None = None) -> Self:
        """A new archive begins with the starter live. Another `release` first embeds the photos that it hasn't seen."""
        with ExitStack() as on_failure:
            detector = cls(Archive.open(workspace), workspace.settings, release)
            on_failure.enter_context(detector)
            if workspace.settings.archive.starter and not release:
                detector._begin_with_starter()
            for address in workspace.settings.webhooks.keys:  # so that a command's events wait for the service
                detector.archive.events.subscribe(address)
            on_failure.pop_all()
        return detector

    @classmethod
    def temporary(
        cls, release: Release | Encoder, *, threads: int | None = None, index: IndexSettings | None = None
    ) -> Self:
        """With an empty archive that ends with it. An `Encoder` is enough for `add` and `retrieve`.

        Photos are read from their own files when they are needed, so those must stay until it is closed.
        """
        folder = tempfile.TemporaryDirectory(prefix="copydetect-")
        settings = Settings(detection=DetectionSettings(threads=threads), index=index or IndexSettings())
        detector = cls(Archive.temporary(Path(folder.name)), settings, cast("Release", release))
        detector._folder = folder
        detector.archive.vectors.use(encoder_of(detector.release))
        return detector

    def close(self) -> None:
        """Waits for a shard that is being built, unless the archive is temporary."""
        if self._folder:
            self._runtime.sharding.cancelled.set()
        with self._folder or nullcontext(), self.archive:
            self._runtime.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        if failure:
            self._runtime.sharding.cancelled.set()
        self.close()

    @property
    def release(self) -> Release:
        if release := self._release_if_any():
            return release
        raise CopydetectError("No release is live yet: run `copydetect retrain`, or set archive.starter to true.")

    def warm(self) -> None:
        """Load the release and its index now, not for the first photo."""
        self._runtime.searcher(self.release)

    def photo(self, digest: str) -> Photo:
        """One of the archive's. Raises `storage.Missing` if it has been forgotten."""
        if not self.archive.records.held([digest]):  # another process may have done so
            self._runtime.forget([digest])
            raise Missing(f"The archive has no photo {digest}.")
        return self._runtime.pixels.get(digest)

    def add(self, entries: Iterable[Entry], *, owner: str = "") -> Iterator[Result]:
        """Without a check, so the verdict only tells of a photo that is unreadable or insufficient."""

        def take_in(batch: Sequence[Entry]) -> tuple[Intake, list[Job]]:
            # The release of the moment for each batch, as a long import may outlast one.
            intake = Intake(self._runtime, self._release_if_any(), keep=True, query=False)
            return intake, intake.read(batch)

        workers = self._runtime.workers
        for intake, jobs in workers.map(take_in, workers.batches(entries)):
            intake.commit(jobs, owner)
            yield from (_added(job, intake.release.id if intake.release else "") for job in jobs)

    def check(
        self,
        entries: Iterable[Entry],
        *,
        add: bool = False,
        owner: str = "",
        exhaustive: bool = False,
        short: Collection[str] = (),
    ) -> Iterator[Result]:
        """Compare each photo with the archive, all by one release.

        With `add`, a photo joins the archive and is compared with those that joined before it. Its answer and its
        flagged pairs are kept, and the same record sent again gets that answer. A claim's status is settled after its
        last photo; those that are `short` of a file which never got here are incomplete.
        """
        results = self._results(entries, add=add, owner=owner, exhaustive=exhaustive)
        if add and not self._folder:
            return closing(self.archive, entries, results, short)
        return (result for some in results for result in some)

    def backfill(self, portion: Portion) -> Iterator[Result]:
        """Check what was only added, each photo against those before it. It holds no claim and sends no event."""
        return backfill(self._runtime, lambda: self.release, portion)

    def retrieve(self, entries: Iterable[Entry], *, exact: bool = False, landmarks: bool = True) -> Iterator[Retrieved]:
        """The candidates that `check` would judge. With `exact`, all vectors are read into memory, uncompressed.

        Without `landmarks`, those earn no place.
        """
        checks = self._checks(entries, self.release, exact=exact)
        return self._runtime.workers.map(lambda checking: checking.retrieved(landmarks), checks, ahead=4)

    def judge_chosen(
        self, entries: Iterable[Entry], choose: Callable[[Retrieved], Sequence[Candidate]], *, add: bool = False
    ) -> Iterator[tuple[Entry, list[Match]]]:
        """A quick check, of only the candidates that `choose` keeps of those found without landmarks.

        It is asked about one photo at a time, in order. With `add` each joins the archive, but no answer is kept:
        that is for a temporary detector.
        """
        workers, checks = self._runtime.workers, self._checks(entries, self.release, add=add)
        found = workers.map(lambda checking: (checking, checking.retrieved(landmarks=False)), checks, ahead=4)
        chosen = ((checking, replace(one, candidates=tuple(choose(one)))) for checking, one in found)
        return workers.map(lambda pair: (pair[1].entry, pair[0].judged(pair[1])), chosen, ahead=4)

    def scan(self, entries: Iterable[Entry], *, progress: Callable[[Result], object] | None = None) -> Scan:
        """All the reuse among these photos. For a temporary detector."""
        ordered = originals_first(entries)
        apart: dict[Verdict, list[Result]] = {Verdict.UNREADABLE: [], Verdict.INSUFFICIENT: []}
        for result in self.check(ordered, add=True):
            apart.get(result.verdict, []).append(result)
            if progress:
                progress(result)
        groups = groups_of(self.archive.matches.all(MatchFilter()))
        unreadable, insufficient = map(tuple, apart.values())
        remarked = tuple(record for record in self.archive.records.all() if record.signals or record.unread)
        return Scan(len(ordered), groups, unreadable, insufficient, self.release.id, remarked)

    def ignore(self, photo: Photo, by: str, note: str = "") -> Ignored:
        """Put one of the shop's own pictures on the ignore list, and clear the pairs that share nothing else."""
        return self._swept(self._runtime.ignoring.add(photo, by, note))

    def ignore_shared(self, pair: Pair, by: str, note: str = "") -> Ignored:
        """The same for what a pair's two photos share."""
        id = self._runtime.ignoring.add_shared(pair, by, note)
        self.archive.ignored.clear(id, [pair.id])
        return self._swept(id)

    def forget(self, *, claim: str = "", customer: str = "") -> Forgotten:
        return self._dropped(self.archive.forget(claim=claim, customer=customer))

    def expire(self, days: int | None = None, *, confirmed: bool = False) -> Forgotten:
        """Forget the claims' photos that are older than `days`, by default the retention period if there is one.

        Raises Unconfirmed if that is most of them.
        """
        if not (before := upkeep.cutoff(self._runtime, days)):
            return Forgotten()
        return self._dropped(self.archive.forgetting.expire(before, confirmed=confirmed))

    def status(self) -> Status:
        return upkeep.status(self._runtime)

    def make_live(
        self,
        release: Release,
        *,
        version: str = "",
        lineage: dict[str, Any] | None = None,
        move_alias: Callable[[], object] | None = None,
        step: Callable[[str], object] | None = None,
    ) -> Live:
        """Build the release's index, check it, call `move_alias`, and switch. Idempotent, and one at a time.

        Raises CheckFailed if the release fails its checks. `step` hears the name of each step as it begins. For the
        release that is live already, only its version and lineage change.
        """
        turn = Live(release.id, release.encoder_id, version, lineage or {})
        return promotion.make_live(self._runtime, release, turn, move_alias, step or (lambda _: None))

    def rollback(self) -> Live:
        """Back to the previous release. The alias is noted as pending, until someone has moved it."""
        return promotion.rollback(self._runtime)

    def embed(self, release: Release, part: int = 0, parts: int = 1) -> int:
        """One worker's share of the embedding that `make_live` would do. Returns the number of photos."""
        return self._runtime.embed(release, part, parts)

    def build_shards(self, encoder: str, part: int = 0, parts: int = 1) -> int:
        """One worker's share of the index that `make_live` would build. Returns the number of shards."""
        return self._runtime.sharding.build_part(encoder, part, parts)

    def recheck(self) -> None:
        """Bring up to date the stored answers that a forgotten photo, or a lost one that is back, bears on."""
        rechecking.recheck(self._runtime)

    def complete_signals(self, case_id: int) -> None:
        """Work out now what is on the backlog for one case, ahead of its turn. Cheap when nothing is."""
        if work_off(self._runtime, self.archive.readings.backlog(case_id)):
            rechecking.recheck_or_postpone(self._runtime)

    def maintain(self) -> None:
        """Keep the previous release ready for a rollback, and the index grown. Cheap when nothing is due."""
        upkeep.maintain(self._runtime)

    def tidy(self, grace: timedelta = timedelta(days=1)) -> None:
        """Clear forgotten photos out of the shards, and delete the indexes and stray files unused for `grace`."""
        upkeep.tidy(self._runtime, grace)

    def _begin_with_starter(self) -> None:
        if self.archive.releases.live():
            return
        from copydetect.release import STARTER

        with self.archive.lock(promotion.LOCK):
            if not self.archive.releases.live():
                starter = load_release(self._runtime.settings, STARTER)
                self.make_live(starter)
                self._runtime.keep(starter)

    def _release_if_any(self) -> Release | None:
        if self._fixed:
            return self._fixed
        live = self.archive.releases.live()
        return self._runtime.release(live.release) if live else None

    def _results(self, entries: Iterable[Entry], *, add: bool, owner: str, exhaustive: bool) -> Iterator[list[Result]]:
        """Answers that are ready together are stored together, so a turn to write that comes late does more."""
        release = self.release
        checks = self._checks(entries, release, add=add, owner=owner, exhaustive=exhaustive)

        def checked() -> Iterator[list[tuple[Job, Result]]]:
            for run in self._runtime.workers.runs(lambda check: (check.job, check.outcome()), checks, ahead=4):
                jobs, outcomes = zip(*run, strict=True)
                yield list(zip(jobs, stored(self.archive, outcomes), strict=True))

        yield from Siblings(self._runtime, release).marked(checked(), owner, add=add)

    def _checks(
        self,
        entries: Iterable[Entry],
        release: Release,
        *,
        add: bool = False,
        owner: str = "",
        exhaustive: bool = False,
        exact: bool = False,
    ) -> Iterator[Checking]:
        """Commit, catch up, and only then search, so that two copies sent at once can't miss each other."""
        workers = self._runtime.workers
        intake = Intake(self._runtime, release, keep=add, query=True)
        for jobs in workers.map(intake.read, workers.batches(entries)):
            if add:
                intake.commit(jobs, owner)
            with timed("search", *jobs):
                searcher = self._runtime.searcher(release, exact=exact)
            yield from (Checking(self._runtime, searcher, job, add, exhaustive) for job in jobs)

    def _swept(self, entry: int) -> Ignored:
        if release := self._release_if_any():
            self._runtime.sweep(release, entry)
        return self.archive.ignored.get(entry)

    def _dropped(self, forgotten: Forgotten) -> Forgotten:
        self._runtime.forget(forgotten.digests)
        rechecking.recheck_or_postpone(self._runtime)
        return forgotten


def _added(job: Job, release: str) -> Result:
    if not job.standing or job.error:
        return Result(job.entry, Verdict.UNREADABLE, error=job.error, release=release, timings=job.timings)
    verdict = Verdict.INSUFFICIENT if job.insufficient else Verdict.DISTINCT
    record = job.standing.record
    added = Result(job.entry, verdict, release=release, record=record, new=job.standing.new, timings=job.timings)
    return replace(added, signals=record.signals, unread=record.unread)
