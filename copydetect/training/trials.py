"""A trial: drawn references in a temporary archive, and what the detector retrieves for drawn queries."""

import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from copydetect.augment.canvas import between
from copydetect.decision import Subject
from copydetect.decision.network import Kind
from copydetect.detector import Detector, Retrieved
from copydetect.photos import Claim, Entry, decode
from copydetect.release.encoder import Encoder
from copydetect.training.corpus import Corpus, Example
from copydetect.training.families import FAMILIES, Family, Studio, origin_of
from copydetect.training.pictures import read
from copydetect.training.samples import Label, Origin, Sample

_PER_GROUP = 12  # photos of one shoot are enough, and leave room for other shoots of the same product


@dataclass(frozen=True)
class Labelled:
    """A candidate and the truth about it, which is None if nobody has stated it."""

    subject: Subject
    label: Label | None
    similarity: float = 0.0


@dataclass(frozen=True)
class TrialQuery:
    """`retrieved` is the detector's list. `relatives` are the references of its own family, listed or not."""

    number: int
    subject: Subject
    origin: Origin
    honest: bool
    retrieved: tuple[Labelled, ...]
    relatives: tuple[Labelled, ...]


def draw_trial(
    corpus: Corpus,
    queries: int,
    seed: int,
    families: Mapping[Family, float] = FAMILIES,
    props: Corpus | None = None,
    references: int | None = None,
) -> Iterator[Sample]:
    """Half of the `queries` reuse a photo of the archive, and the honest half is edited alike, or not at all.

    The `families` bring references and queries of their own. Without `props`, a third of the corpus serves as those.
    The archive holds as many real photos as there are queries, or else so many `references`.
    """
    rng = np.random.default_rng(seed)
    groups = defaultdict(list)
    for number in rng.permutation(len(corpus.examples)):
        groups[corpus.examples[number].group].append(corpus.examples[number])
    # By customer, so that photos on one floor meet in the archive.
    order = sorted(groups.values(), key=lambda group: _shuffled(seed, group[0].customer or group[0].group))
    spare = 0 if props else -(-len(order) // 3) * (len(order) > 1)
    held = [example for group in order[spare:] for example in group[:_PER_GROUP]][: references or queries]
    studio = Studio(rng, props or Corpus(tuple(example for group in order[:spare] or order for example in group)))

    def any_held() -> Example:
        return held[rng.integers(len(held))]

    yield from (Sample(read(example.path), origin_of(example)) for example in held)
    for count in range(queries):
        example, honest = any_held(), count % 2 == 1
        pixels = studio.edited(read(example.path), 0.6 if honest else 0.98)
        yield Sample(pixels, origin_of(example), query=True, honest=honest)
    for family, share in families.items():
        for _ in range(round(share * queries)):
            yield from family(studio, any_held())


def _shuffled(seed: int, name: str) -> float:
    return float(np.random.default_rng([seed, *name.encode()]).random())


def run_trial(encoder: Encoder, samples: Iterable[Sample], threads: int | None = None) -> Iterator[TrialQuery]:
    """For a caller that is done with each query before it takes the next."""
    with open_trial(encoder, samples, threads) as queries:
        yield from queries


@contextmanager
def open_trial(
    encoder: Encoder, samples: Iterable[Sample], threads: int | None = None
) -> Iterator[Iterator[TrialQuery]]:
    """The queries' photos can be read until the block ends."""
    rng = np.random.default_rng(0)
    origins: dict[str, Origin] = {}
    references: list[Entry] = []
    queries: list[tuple[Entry, bool]] = []
    with (
        tempfile.TemporaryDirectory(prefix="copydetect-") as folder,
        Detector.temporary(encoder, threads=threads) as detector,
    ):
        for number, sample in enumerate(samples):
            path, origin = Path(folder, f"{number}.jpg"), sample.origin
            Image.fromarray(sample.pixels).save(path, quality=between(rng, 55 if sample.query else 70, 95))
            # The detector leaves a claim's own photos out, so an honest query doesn't meet itself or its relations.
            claim = origin.group[-100:] if sample.honest or not sample.query else ""
            entry = Entry(str(path), path, Claim(claim=claim, source="catalogue" if sample.catalogue else "claim"))
            origins[entry.id] = origin
            if sample.query:
                queries.append((entry, sample.honest))
            else:
                references.append(entry)
        held = {result.entry.id: result.record for result in detector.add(references) if result.record}
        known = detector.archive.vectors.known(encoder.id, [record.digest for record in held.values()])
        subjects = {
            name: Subject(record.digest, description, partial(detector.photo, record.digest), record.claim)
            for name, record in held.items()
            if (description := known[record.digest][1]) and description.sufficient
        }
        answers = enumerate(zip(detector.retrieve(entry for entry, _ in queries), queries, strict=True))
        yield (
            _labelled(number, found, honest, origins, subjects)
            for number, (found, (_, honest)) in answers
            if found.query
        )


def _labelled(
    number: int, found: Retrieved, honest: bool, origins: Mapping[str, Origin], subjects: Mapping[str, Subject]
) -> TrialQuery:
    assert found.query
    origin = origins[found.entry.id]
    listed = tuple(
        Labelled(
            replace(subjects[one.record.name], description=one.description),
            origin.label(origins[one.record.name]),
            one.similarity,
        )
        for one in found.candidates
    )
    relatives = tuple(
        Labelled(subject, label)
        for name, subject in subjects.items()
        if not honest and (label := origin.label(origins[name])) and _is_drawn(label)
    )
    subject = Subject(found.entry.id, found.query, partial(decode, found.entry.source))
    return TrialQuery(number, subject, origin, honest, listed, relatives)


def _is_drawn(label: Label) -> bool:
    """Whether a family or an edit made the two alike."""
    return Kind.UNRELATED not in label
