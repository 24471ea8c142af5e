"""From the flagged pairs of a scan to its groups."""

from collections import defaultdict
from collections.abc import Iterable

from copydetect.archive import Pair
from copydetect.detector.results import Group
from copydetect.photos import Entry

LARGE = 10  # a group of more photos keeps only the pairs that it takes to link them


def originals_first(entries: Iterable[Entry]) -> list[Entry]:
    """The catalogue, then by date, then the undated as they were given."""
    return sorted(entries, key=lambda entry: entry.claim.precedence())


def groups_of(pairs: Iterable[Pair]) -> tuple[Group, ...]:
    """The pairs come most confident first, so the linking ones form the strongest tree."""
    from networkx.utils import UnionFind  # slow to import, and only a scan needs it

    linked, marked = UnionFind(), []
    for pair in pairs:
        marked.append((pair, linked[pair.query.id] != linked[pair.reference.id]))
        linked.union(pair.query.id, pair.reference.id)
    members = defaultdict(list)
    for pair, linking in marked:
        members[linked[pair.query.id]].append((pair, linking))
    return tuple(_group(own) for own in members.values())


def _group(marked: list[tuple[Pair, bool]]) -> Group:
    records = {record.id: record for pair, _ in marked for record in (pair.query, pair.reference)}
    pairs = tuple(pair for pair, linking in marked if linking or len(records) <= LARGE)
    return Group(tuple(records[id] for id in sorted(records)), pairs)
