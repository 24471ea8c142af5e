"""The cases that the starter's pair network learns from, gathered in parts that are kept."""

import itertools
import pickle
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from copydetect.augment import TIERS
from copydetect.decision.examiner import Examiner
from copydetect.release import Encoder
from copydetect.release.verifier import Verifier
from copydetect.training.cases import TrainingCase, cases_of, gather, gather_pairs
from copydetect.training.families import FAMILIES, HARD_FAMILIES, PAIRED_FAMILIES, Studio, origin_of
from copydetect.training.pictures import read
from copydetect.training.samples import DISTINCT, Origin, Sample
from copydetect.training.trials import draw_trial, run_trial
from pipelines.starter.material import Material

_TRIALS, _HELD_OUT_TRIALS, _QUERIES, _PAIR_PARTS = 30, 4, 100, 4
_HARD_TRIALS, _HARD_HELD_OUT, _HARD_QUERIES = 5, 1, 40
_PAIRED_TRIALS, _PAIRED_HELD_OUT, _PAIRED_FORMS = 7, 2, 30
_WORN_PARTS = 2
# Honest real photos, for the threshold: so many archives, each of at most this size and with half as many queries.
_ARCHIVES, _ARCHIVE = 4, 700
_LOOK_ALIKE_PARTS, _ALIKE = 2, 0.05  # the least margin of a look-alike


class TaggedCase(NamedTuple):
    case: TrainingCase
    kind: str
    held_out: bool


class Gatherer(NamedTuple):
    material: Material
    encoder: Encoder
    verifier: Verifier
    examiner: Examiner

    def parts(self) -> dict[str, Callable[[], Iterator[TaggedCase]]]:
        return {
            **{f"trial-{n}": partial(self._trial, n, held_out=False) for n in range(_TRIALS)},
            **{f"held-out-{n}": partial(self._trial, 1000 + n, held_out=True) for n in range(_HELD_OUT_TRIALS)},
            **{f"hard-{n}": partial(self._trial, 4000 + n, held_out=False, hard=True) for n in range(_HARD_TRIALS)},
            **{
                f"hard-held-out-{n}": partial(self._trial, 5000 + n, held_out=True, hard=True)
                for n in range(_HARD_HELD_OUT)
            },
            **{f"paired-{n}": partial(self._paired, 6000 + n, held_out=False) for n in range(_PAIRED_TRIALS)},
            **{f"paired-held-out-{n}": partial(self._paired, 7000 + n, held_out=True) for n in range(_PAIRED_HELD_OUT)},
            **{f"honest-{n}": partial(self.honest, 2000 + n) for n in range(_ARCHIVES)},
            "crowded": self.crowded,
            **{f"look-alikes-{n}": partial(self._look_alikes, n) for n in range(_LOOK_ALIKE_PARTS)},
            **{f"archived-pairs-{n}": partial(self._archived_pairs, n) for n in range(2 * _PAIR_PARTS)},
            **{f"worn-{n}": partial(self._worn_look_alikes, n) for n in range(_WORN_PARTS)},
            **{f"pairs-{n}": partial(self._pairs, n) for n in range(_PAIR_PARTS)},
        }

    def honest(self, seed: int) -> Iterator[TaggedCase]:
        corpus, props = self.material.trial(seed, _ARCHIVE, held_out=True)
        samples = (one for one in draw_trial(corpus, _ARCHIVE, seed, {}, props) if one.honest or not one.query)
        return self._held_out(samples, "honest photo")

    def crowded(self) -> Iterator[TaggedCase]:
        """Each honest photo among all that its customer or its shelf gave, where a trial takes a few of each."""
        claims = self.material.claims(held_out=True)
        samples = (
            Sample(read(one.path), origin_of(one), asks, honest=asks) for asks in (False, True) for one in claims
        )
        return self._held_out(samples, "honest photo, crowded")

    def _held_out(self, samples: Iterable[Sample], kind: str) -> Iterator[TaggedCase]:
        for case in gather(run_trial(self.encoder, samples), self.verifier.screen, self.examiner):
            yield TaggedCase(case, kind, held_out=True)

    def _trial(self, seed: int, *, held_out: bool, hard: bool = False) -> Iterator[TaggedCase]:
        """A `hard` trial has few plain queries, and a larger archive in which to find look-alikes."""
        queries, size, families = (_HARD_QUERIES, 300, HARD_FAMILIES) if hard else (_QUERIES, _QUERIES, FAMILIES)
        corpus, props = self.material.trial(seed, size, held_out=held_out)
        for query in run_trial(self.encoder, draw_trial(corpus, queries, seed, families, props, size)):
            for case in gather([query], self.verifier.screen, self.examiner):
                yield TaggedCase(case, f"{'hard ' * hard}{_kind(query.origin, case)}", held_out)

    def _paired(self, seed: int, *, held_out: bool) -> Iterator[TaggedCase]:
        """Each query with its own family's references alone."""
        corpus, props = self.material.trial(seed, 100, held_out=held_out)
        studio = Studio(np.random.default_rng(seed), props)
        photos = (corpus.examples[number] for number in studio.rng.permutation(len(corpus.examples)))
        samples = (
            sample
            for family, share in PAIRED_FAMILIES.items()
            for photo in itertools.islice(photos, round(share * _PAIRED_FORMS))
            for sample in family(studio, photo)
        )
        for query in run_trial(self.encoder, samples):
            for case in cases_of(query, query.relatives[:2], self.verifier.screen, self.examiner):
                yield TaggedCase(case, f"paired {_kind(query.origin, case)}", held_out)

    def _look_alikes(self, part: int) -> Iterator[TaggedCase]:
        """Real honest photos, each with those of an archive that resemble it most."""
        claims = self.material.claims(held_out=False)
        archive = [one for number, one in enumerate(claims) if one.product or number % _LOOK_ALIKE_PARTS == part]
        rng = np.random.default_rng(part)
        samples = (
            Sample(read(one.path), origin_of(one), query, honest=query)
            for query in (False, True)
            for one in archive
            if not query or rng.random() < 0.4
        )
        for query in run_trial(self.encoder, samples):
            alike = [one for one in query.retrieved[:3] if one.label and one.similarity > _ALIKE]
            for case in cases_of(query, alike, self.verifier.screen, self.examiner):
                yield TaggedCase(case, "look-alike", held_out=False)

    def _archived_pairs(self, part: int) -> Iterator[TaggedCase]:
        """Labelled pairs as `check` meets them: one photo is in an archive. The later parts swap and edit the two."""
        corpus, props = self.material.trial(3000 + part, 100 * (1 + part % 3) ** 2, held_out=False)
        studio, swapped = Studio(np.random.default_rng(part), props), part >= _PAIR_PARTS
        pairs = [
            pair._replace(a=pair.b, b=pair.a) if swapped else pair
            for pair in self.material.pairs()[part % _PAIR_PARTS :: _PAIR_PARTS]
            if pair.label != DISTINCT or not pair.a.path.is_relative_to(self.material.photos) or pair.held_out
        ]
        references = {one.path: origin_of(one) for one in corpus.examples}
        references |= {pair.a.path: Origin(str(pair.a.path)) for pair in pairs}
        archived = {pair.a.path for pair in pairs}
        pairs = [pair for pair in pairs if pair.b.path not in archived]
        asked = {pair.b.path for pair in pairs}
        samples = itertools.chain(
            (Sample(read(path), origin) for path, origin in references.items() if path not in asked),
            (
                Sample(
                    studio.tidied(read(b.path), 0.3 * swapped),
                    Origin(str(b.path), stated=((str(a.path), label),)),
                    True,
                )
                for a, b, label, *_ in pairs
            ),
        )
        about = {(str(pair.b.path), str(pair.a.path)): pair for pair in pairs}
        for query in run_trial(self.encoder, samples):
            pair = about[query.origin.capture, query.origin.stated[0][0]]
            partners = [one for one in query.retrieved if one.label == pair.label]
            for case in cases_of(query, partners, self.verifier.screen, self.examiner):
                yield TaggedCase(case, f"{pair.kind}, archived", pair.held_out)

    def _pairs(self, part: int) -> Iterator[TaggedCase]:
        studio = Studio(np.random.default_rng(part), self.material.trial(part, 0, held_out=False)[1])
        for a, b, label, kind, edited, held_out in self.material.pairs()[part::_PAIR_PARTS]:
            for turn in range(a == b, edited + 1):
                pair = (b, a, label) if turn % 2 else (a, b, label)
                edit = (lambda pixels: studio.saved(studio.resent(pixels))) if turn else None
                found = gather_pairs([pair], self.encoder, self.verifier.screen, self.examiner, edit)
                yield from (TaggedCase(case, kind, held_out) for case in found)

    def _worn_look_alikes(self, part: int) -> Iterator[TaggedCase]:
        """Real look-alikes, one of them heavily edited. On one wall and one hanger, an edit hides what differs."""
        studio = Studio(np.random.default_rng(8000 + part), self.material.trial(part, 0, held_out=False)[1])

        def worn(pixels: np.ndarray) -> np.ndarray:
            return studio.saved(studio.edited(pixels, tiers=TIERS if studio.chance(0.5) else TIERS[:3]))

        for a, b, label, kind, _, held_out in self.material.pairs():
            if label == DISTINCT and not held_out and ("garment" in kind or studio.chance(0.15)):
                pair = (b, a, label) if part % 2 else (a, b, label)
                found = gather_pairs([pair], self.encoder, self.verifier.screen, self.examiner, worn)
                yield from (TaggedCase(case, f"{kind}, worn", held_out) for case in found)


def _kind(origin: Origin, case: TrainingCase) -> str:
    family = "page" if origin.frame else "form" if origin.form else "photo" if origin.real else "goods"
    return f"{family} {'|'.join(sorted(case.label))}"


def gathered(gatherer: Gatherer, work: Path) -> list[TaggedCase]:
    work.mkdir(parents=True, exist_ok=True)
    for name, draw in tqdm(gatherer.parts().items(), "Gathering"):
        if not (path := work / f"{name}.cases").exists():
            path.with_suffix(".part").write_bytes(pickle.dumps([tuple(row) for row in draw()]))
            path.with_suffix(".part").replace(path)
    return [TaggedCase(*row) for path in sorted(work.glob("*.cases")) for row in pickle.loads(path.read_bytes())]
