"""A release: everything that turns photos into verdicts, loaded from one folder."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from copydetect.decision import Judgement, Subject
from copydetect.decision.evidence import Examiner, Share
from copydetect.decision.judge import Judge
from copydetect.decision.mde import Mde
from copydetect.embedding import DIMENSION, Description
from copydetect.errors import CopydetectError
from copydetect.matching.dense import Dense
from copydetect.matching.ensemble import EnsembleMatch
from copydetect.matching.interface import Matcher
from copydetect.matching.profiles import load_learned
from copydetect.matching.sift import Sift
from copydetect.photos import Photo
from copydetect.release import files
from copydetect.release.encoder import Encoder


def ensemble_of(names: Sequence[str], encoder: Encoder, estimator: str, weights: Path | None) -> EnsembleMatch:
    built_in: dict[str, Matcher[Any]] = {"sift": Sift(), "dense": Dense(encoder.local_features)}
    return EnsembleMatch(
        [built_in.get(name) or load_learned(name, encoder.device, weights) for name in names], estimator
    )


class Release:
    """Safe to use from several threads. Its MDE runs with the matchers that it was fitted on, and no others."""

    dimension = DIMENSION

    def __init__(self, folder: Path, device: str, estimator: str, matcher_weights: Path | None) -> None:
        stored = files.read_json(folder / files.RELEASE)
        self.folder, self.encoder = folder, Encoder.load(folder, device=device)
        self.id: str = files.fingerprint((folder / files.RELEASE).read_bytes().replace(b"\r\n", b"\n"))
        self.encoder_id = self.encoder.id
        self.card: dict[str, Any] = stored["card"]
        self.profile: str = self.card["profile"]
        self.mde = Mde.from_json(stored["mde"])
        if stored["fitted_on"] != {
            "encoder": self.encoder_id,
            "profile": self.profile,
            "matchers": self.card["matchers"],
        }:
            raise CopydetectError(
                f"The MDE in {folder} was fitted on another embedding or matcher profile than the release names: "
                "retrain with the profile that you want, which refits it."
            )
        self._estimator, self._matcher_weights = estimator, matcher_weights
        self._judge = Judge(self.mde, Examiner(self.ensemble(self.card["matchers"])))

    @classmethod
    def load(
        cls, folder: Path, *, device: str = "auto", estimator: str = "magsac", matcher_weights: Path | None = None
    ) -> Self:
        return cls(Path(folder), device, estimator, matcher_weights)

    @classmethod
    def starter(cls, *, device: str = "auto", estimator: str = "magsac", matcher_weights: Path | None = None) -> Self:
        return cls(files.STARTER, device, estimator, matcher_weights)

    def ensemble(self, names: Sequence[str]) -> EnsembleMatch:
        return ensemble_of(names, self.encoder, self._estimator, self._matcher_weights)

    def describe(self, photos: Sequence[Photo], query: bool = False) -> list[Description]:
        return self.encoder.describe(photos, query)

    def judge(
        self,
        query: Subject,
        candidates: Sequence[Subject],
        *,
        archive_size: int,
        exhaustive: bool = False,
        share: Share = map,
    ) -> list[Judgement]:
        """One judgement for each candidate. Pass them together: they show one another what is common."""
        return self._judge.judge(query, candidates, archive_size, exhaustive, share)

    def compare(self, a: Photo, b: Photo) -> Judgement:
        return self._judge.compare(self._subject(a), self._subject(b))

    def explain(self, a: Photo, b: Photo, judgement: Judgement) -> Judgement:
        """A stored judgement, with the matches that storing it left out."""
        return judgement if judgement.matches is not None else replace(judgement, matches=self.compare(a, b).matches)

    def forget(self, digests: Iterable[str]) -> None:
        self._judge.examiner.views.forget(digests)

    def _subject(self, photo: Photo) -> Subject:
        return Subject(photo.digest, self.describe([photo], query=True)[0], lambda: photo)
