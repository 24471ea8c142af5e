"""A mock archive and queries against it, to see what retrieval really returns."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np

from copydetect.augment import TIERS, Edited, everyday, frames, screenshots
from copydetect.augment.table6 import recompress
from copydetect.augment.tiers import apply
from copydetect.decision import Subject
from copydetect.embedding.framing import unframed
from copydetect.photos import Photo
from copydetect.release.encoder import Encoder
from copydetect.training.corpus import Corpus
from copydetect.training.pictures import edited, read

CANDIDATES = 10
_DEPTH, _RELATED = 48, 2
# What many customers' photos have in common: the same app's frame, the same stamp.
_TEMPLATES = (screenshots.screenshot, everyday.watermark, screenshots.screenshot, frames.border, everyday.markup)
_TEMPLATE_COUNT = 10


@dataclass(frozen=True)
class Picture:
    """Photo `number` of the corpus: under a shared `template`, or edited with `seed`, or as it is.

    For a query, `source` is the photo that it reuses, and `second_shot` says that it is another shot of it.
    """

    number: int
    template: int | None = None
    seed: int | None = None
    tiers: tuple[str, ...] = TIERS
    source: int | None = None
    second_shot: bool = False


@dataclass(frozen=True)
class Trial:
    """Collages are filled from `fillers`, which the archive doesn't hold."""

    corpus: Corpus
    references: tuple[Picture, ...]
    queries: tuple[Picture, ...]
    fillers: Corpus

    def photo(self, picture: Picture) -> Photo:
        pixels = read(self.corpus.examples[picture.number].path)
        if picture.template is not None:
            alike = Edited.of(cv2.resize(pixels, (420, 520), interpolation=cv2.INTER_AREA))
            step = _TEMPLATES[picture.template % len(_TEMPLATES)]
            others = partial(read, self.fillers.examples[0].path)
            pixels = recompress(apply(alike, [step], np.random.default_rng(picture.template), others).pixels, 85)
        if picture.seed is not None:
            pixels = edited(pixels, self.fillers, np.random.default_rng(picture.seed), picture.tiers).pixels
        return Photo(pixels, (pixels.shape[1], pixels.shape[0]), hashlib.sha256(repr(picture).encode()).hexdigest())

    def truth(self, query: Picture, reference: Picture) -> bool | None:
        """Whether the reference is the query's source; None where they are related and nobody has said."""
        if reference.number == query.source:
            return True
        a, b = self.corpus.examples[query.number], self.corpus.examples[reference.number]
        return None if a.group == b.group or (a.shoot and a.shoot == b.shoot) else False


class Retrieved(NamedTuple):
    """`is_source` is None for a photo that is related to the query in a way that nobody has stated."""

    subject: Subject
    similarity: float
    is_source: bool | None


def draw_trial(corpus: Corpus, queries: int, seed: int) -> Trial:
    """Half the queries reuse a photo of the archive. The honest half is edited alike, or not at all."""
    rng = np.random.default_rng(seed)
    groups = defaultdict(list)
    for number, example in enumerate(corpus.examples):
        groups[example.group].append(number)
    members = list(groups.values())
    order = [members[number] for number in rng.permutation(len(members))[: 2 * queries]]
    # A few of each shoot are enough, and leave room for other shoots of the same product.
    held = [number for group in order[len(order) // 3 :] for number in rng.permutation(group)[:12].tolist()][:queries]
    strangers = [number for group in order[: len(order) // 3] for number in group] or held

    def template(share: float) -> int | None:
        return int(rng.integers(_TEMPLATE_COUNT)) + 100 * seed if rng.random() < share else None

    references = tuple(Picture(number, template(0.12)) for number in held)
    drawn = []
    for count in range(queries):
        reused = count % 2 == 0
        # An honest query may be in the archive itself: `truth` then leaves its own group out.
        number = int(rng.choice(held if reused or rng.random() < 0.5 else strangers))
        picture = Picture(number, template(0.08 if reused else 0.15), source=number if reused else None)
        plain = picture.template is not None or rng.random() < (0.02 if reused else 0.3)
        drawn.append(picture if plain else replace(picture, seed=int(rng.integers(1 << 62))))
    return Trial(corpus, references, tuple(drawn), Corpus(tuple(corpus.examples[number] for number in strangers)))


def draw_scene_trial(corpus: Corpus, pairs: Sequence[tuple[int, int]], queries: int, seed: int) -> Trial:
    """Second shots, either way round, and honest photos, in an archive of photos of the same kinds."""
    rng = np.random.default_rng(seed)
    pairs = [pairs[number] for number in rng.permutation(len(pairs))[: max(1, queries // 4)]]
    paired = sorted({number for pair in pairs for number in pair})
    kinds = {corpus.examples[number].category for number in paired}
    alike = [n for n, example in enumerate(corpus.examples) if example.category in kinds and n not in set(paired)]
    held = paired + rng.permutation(alike)[:queries].tolist()
    shots = [Picture(a, source=b, second_shot=True) for pair in pairs for a, b in (pair, pair[::-1])]
    honest = [Picture(number) for number in rng.permutation(held)[: queries - len(shots)].tolist()]
    return Trial(corpus, tuple(map(Picture, held)), (*shots, *honest), corpus)


def subject(encoder: Encoder, trial: Trial, picture: Picture, query: bool = False) -> Subject:
    photo = trial.photo(picture)
    # A reference's pixels are drawn again when they are needed, so that memory doesn't grow with the archive.
    load = (lambda: photo) if query else partial(trial.photo, picture)
    return Subject(photo.digest, encoder.describe([photo], query)[0], load, trial.corpus.examples[picture.number].claim)


def retrieve(encoder: Encoder, trial: Trial) -> Iterator[tuple[Picture, Subject, list[Retrieved]]]:
    """Each query with its nearest references, of which only the first few may be of unknown truth."""
    described = {picture: subject(encoder, trial, picture) for picture in trial.references}
    references = [picture for picture, one in described.items() if one.description.sufficient]
    held = [described[picture] for picture in references]
    vectors = np.concatenate([one.description.vectors for one in described.values()])
    firsts = np.cumsum([0, *(len(reference.description.vectors) for reference in held)])[:-1]
    for picture in trial.queries:
        query = subject(encoder, trial, picture, query=True)
        if not (held and query.description.sufficient):
            yield picture, query, []
            continue
        scores = np.maximum.reduceat(query.description.probes @ vectors.T, firsts, axis=1)
        by_view = scores.reshape(len(query.description.vectors), -1, len(held)).max(1)
        places = np.unique(np.argsort(-by_view)[:, :_DEPTH])
        nearest = [(held[place], references[place]) for place in places]
        yield picture, *_shortlist(trial, picture, query, nearest)


def _shortlist(
    trial: Trial, picture: Picture, query: Subject, nearest: list[tuple[Subject, Picture]]
) -> tuple[Subject, list[Retrieved]]:
    """As the detector ranks them: frames muted, and by their lead over the crowd."""
    told = [
        (other, trial.truth(picture, one))
        for other, one in nearest
        if picture.number != one.number or picture.source == one.number
    ]
    others = unframed([query.description, *(other.description for other, _ in told)])[1:]
    # A shop's archive holds few shots of one scene, where a shoot in the corpus may have dozens.
    described = query.description.among(
        [other for other, (_, truth) in zip(others, told, strict=True) if truth is not None]
    )
    ranked = [
        Retrieved(replace(other, description=muted), described.similarity(muted), truth)
        for muted, (other, truth) in zip(others, told, strict=True)
    ]
    ranked.sort(key=lambda one: -one.similarity)
    surplus = [one for one in ranked if one.is_source is None][_RELATED:]
    return replace(query, description=described), [one for one in ranked if one not in surplus][:CANDIDATES]
