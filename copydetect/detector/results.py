"""What the detector answers."""

from dataclasses import dataclass, field

from copydetect.archive import Candidate, Live, Match, Pair, Record, Settled
from copydetect.decision import Verdict
from copydetect.embedding import Description
from copydetect.photos import Entry
from copydetect.signals import Signal


@dataclass(frozen=True)
class Result:
    """One photo's answer. `matches` are its candidates, flagged or not: the flagged first, then by score.

    `record` is set if the photo was to be added, and `new` if the archive didn't have it yet. `timings` has the
    seconds spent on each of decode, describe, search, judge and store that ran.
    """

    entry: Entry
    verdict: Verdict
    matches: tuple[Match, ...] = ()
    error: str = ""
    release: str = ""
    record: Record | None = None
    new: bool = False
    timings: dict[str, float] = field(default_factory=dict, compare=False)
    settled: tuple[Settled, ...] = ()  # of a record that was sent again
    signals: tuple[Signal, ...] = ()
    unread: str = ""  # what of the file the verdict leaves out, and why

    @property
    def flagged(self) -> bool:
        return self.verdict.flagged

    @property
    def uncompared(self) -> tuple[Match, ...]:
        """The candidates whose files are lost. The verdict leaves them out of account."""
        return tuple(match for match in self.matches if not match.compared)

    @property
    def score(self) -> float:
        return self.matches[0].judgement.score if self.matches else 0.0


@dataclass(frozen=True)
class Retrieved:
    """One photo's candidates before any matching, the most similar first, and the `query` as the judge would get it."""

    entry: Entry
    candidates: tuple[Candidate, ...] = ()
    error: str = ""
    query: Description | None = None


@dataclass(frozen=True)
class Group:
    """Photos that matches connect, earliest first. In each pair the query is the one that comes later here."""

    records: tuple[Record, ...]
    pairs: tuple[Pair, ...]

    @property
    def original(self) -> Record:
        return self.records[0]

    @property
    def score(self) -> float:
        return max(pair.judgement.score for pair in self.pairs)


@dataclass(frozen=True)
class Scan:
    """All reuse within a set of photos, the most confident group first. `photos` counts every entry."""

    photos: int
    groups: tuple[Group, ...]
    unreadable: tuple[Result, ...]
    insufficient: tuple[Result, ...]
    release: str
    remarked: tuple[Record, ...] = ()  # those with a signal, or with a part that wasn't read


@dataclass(frozen=True)
class Status:
    """`photos` counts records, `files` their distinct contents, and `indexed` the contents that search can reach."""

    photos: int
    files: int
    indexed: int
    shards: int
    live: Live | None
    previous: Live | None
    rollback_backlog: int  # photos that a rollback would first have to embed
    index_agrees: bool
    problems: tuple[str, ...]
