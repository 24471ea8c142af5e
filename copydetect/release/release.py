"""A release: everything that turns photos into verdicts, loaded from one folder."""

from collections.abc import Iterable, Sequence
from copy import deepcopy
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch

from copydetect import layout
from copydetect.decision import Judgement, Subject
from copydetect.decision.examiner import Examiner, Share
from copydetect.decision.judge import Judge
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
from copydetect.release.inference import on_device
from copydetect.release.verifier import Verifier


def examiner_of(
    verifier: Verifier, names: Sequence[str], device: torch.device, estimator: str, weights: Path | None
) -> Examiner:
    cells = on_device(deepcopy(verifier.cells), device)

    def local_features(prepared: np.ndarray) -> np.ndarray:
        return cells(prepared[None])[0]

    built_in: dict[str, Matcher[Any]] = {"sift": Sift(), "dense": Dense(local_features)}
    ensemble = EnsembleMatch([built_in.get(name) or load_learned(name, device, weights) for name in names], estimator)
    return Examiner(ensemble, local_features, on_device(deepcopy(verifier.patches), device), verifier.cascade)


class Release:
    """Safe to use from several threads. Its MDE runs with the matchers that it was fitted on, and no others."""

    dimension = DIMENSION

    def __init__(self, folder: Path, device: str, estimator: str, matcher_weights: Path | None) -> None:
        stored = files.read_json(folder / layout.RELEASE)
        self.folder, self.encoder = folder, Encoder.load(folder, device=device)
        self.id: str = files.fingerprint((folder / layout.RELEASE).read_bytes().replace(b"\r\n", b"\n"))
        self.encoder_id = self.encoder.id
        self.card: dict[str, Any] = stored["card"]
        self.profile: str = self.card["profile"]
        self.verifier = Verifier.load(folder)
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
        self._judge = Judge(self.verifier.screen, self._examiner(self.card["matchers"]), self.verifier.mde)

    @classmethod
    def load(
        cls, folder: Path, *, device: str = "auto", estimator: str = "magsac", matcher_weights: Path | None = None
    ) -> Self:
        return cls(Path(folder), device, estimator, matcher_weights)

    @classmethod
    def starter(cls, *, device: str = "auto", estimator: str = "magsac", matcher_weights: Path | None = None) -> Self:
        return cls(layout.STARTER, device, estimator, matcher_weights)

    def ensemble(self, names: Sequence[str]) -> EnsembleMatch:
        return self._examiner(names).ensemble

    def describe(
        self, photos: Sequence[Photo], query: bool = False, *, findable: bool = True, share: Share = map
    ) -> list[Description]:
        return self.encoder.describe(photos, query, findable=findable, share=share)

    def judge(
        self,
        query: Subject,
        candidates: Sequence[Subject],
        *,
        exhaustive: bool = False,
        share: Share = map,
    ) -> list[Judgement]:
        """One judgement for each candidate. Pass them together: they show one another what is common."""
        return self._judge.judge(query, candidates, exhaustive, share)

    def compare(self, a: Photo, b: Photo) -> Judgement:
        return self._judge.compare(self._subject(a), self._subject(b))

    def explain(self, a: Photo, b: Photo, judgement: Judgement) -> Judgement:
        """A stored judgement, with the matches that storing it left out."""
        return judgement if judgement.matches is not None else replace(judgement, matches=self.compare(a, b).matches)

    def forget(self, digests: Iterable[str]) -> None:
        self._judge.examiner.views.forget(digests)

    def _examiner(self, names: Sequence[str]) -> Examiner:
        return examiner_of(self.verifier, names, self.encoder.device, self._estimator, self._matcher_weights)

    def _subject(self, photo: Photo) -> Subject:
        return Subject(photo.digest, self.describe([photo], query=True)[0], lambda: photo)
