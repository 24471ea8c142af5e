"""A test set: references, queries, and which query reuses which reference."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from copydetect.errors import CopydetectError
from copydetect.photos import Claim

Pair = tuple[str, str]  # (query id, reference id)


@dataclass(frozen=True)
class Query:
    id: str
    path: Path
    track: str
    edits: tuple[str, ...] = ()
    category: str = ""


@dataclass(frozen=True)
class Benchmark:
    """A query with no pair in `truth` is honest. Pairs in `ignore` aren't scored, but use up a query's places.

    `claims` has the fields of the references that have any.
    """

    references: Mapping[str, Path]
    queries: tuple[Query, ...]
    truth: frozenset[Pair]
    ignore: frozenset[Pair] = frozenset()
    claims: Mapping[str, Claim] = field(default_factory=dict)

    def is_right(self, query: str, reference: str) -> bool | None:
        """None for a pair that isn't scored."""
        return None if (query, reference) in self.ignore else (query, reference) in self.truth

    @classmethod
    def join(cls, parts: Iterable["Benchmark"]) -> "Benchmark":
        """The parts as tracks of one benchmark. They must have the same references, as one version's EPID sets do."""
        first, *rest = parts
        queries, truth, ignore = first.queries, first.truth, first.ignore
        for part in rest:
            if part.references.keys() != first.references.keys():
                raise CopydetectError("these benchmarks have different references: evaluate them one at a time")
            queries, truth, ignore = queries + part.queries, truth | part.truth, ignore | part.ignore
        if len({query.id for query in queries}) < len(queries):
            raise CopydetectError("these benchmarks share query ids: evaluate them one at a time")
        return cls(first.references, queries, truth, ignore, first.claims)

    def track(self, name: str) -> "Benchmark":
        queries = tuple(query for query in self.queries if query.track == name)
        return Benchmark(self.references, queries, self.truth, self.ignore, self.claims).sample()

    def sample(self, queries: int | None = None, references: int | None = None) -> "Benchmark":
        """At most `queries` queries a track and `references` references, picked by a hash of their ids.

        The sources of the queries that stay are always kept, even past `references`.
        """
        tracks = defaultdict(list)
        for query in self.queries:
            tracks[query.track].append(query.id)
        asked = {name for names in tracks.values() for name in sorted(names, key=_shuffled)[:queries]}
        truth = frozenset(pair for pair in self.truth if pair[0] in asked)
        sources = {reference for _, reference in truth}
        room = None if references is None else max(0, references - len(sources))
        kept = sources.union(sorted(self.references.keys() - sources, key=_shuffled)[:room])
        return Benchmark(
            {name: path for name, path in self.references.items() if name in kept},
            tuple(query for query in self.queries if query.id in asked),
            truth,
            frozenset(pair for pair in self.ignore if pair[0] in asked and pair[1] in kept),
            self.claims,
        )


def _shuffled(name: str) -> bytes:
    return hashlib.sha256(name.encode()).digest()
