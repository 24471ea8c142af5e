"""The MLflow model. MLflow copies this file into each model version, and runs it to load that version.

A row with `photo` gets its embedding: a vector for the whole photo and for each photo found inside it (of a PDF or a
video, its first picture). A row that
also has `other` gets the pair's verdict, as `copydetect compare PHOTO OTHER` gives it.

A version carries its own copy of the detector, but a program that has imported copydetect already lends it that one.
So what this file imports and calls has to stay, and it passes the settings one by one for that reason.
"""

from typing import Any

import pandas as pd
from mlflow.models import set_model
from mlflow.pyfunc import PythonModel, PythonModelContext

from copydetect.attachments import read_attachment
from copydetect.detector.comparing import compare_files
from copydetect.photos import UnreadablePhoto
from copydetect.release import Release
from copydetect.settings import Workspace


class Copydetect(PythonModel):
    def load_context(self, context: PythonModelContext) -> None:
        detection = Workspace.open().settings.detection
        self._release = Release.load(
            context.artifacts["release"],
            device=detection.device,
            estimator=detection.estimator,
            matcher_weights=detection.matcher_weights,
        )

    def predict(self, context: PythonModelContext, model_input: pd.DataFrame, params: Any = None) -> Any:
        rows = model_input.to_dict("records")
        return [{"release": self._release.id, **self._answer(row["photo"], row.get("other"))} for row in rows]

    def _answer(self, photo: object, other: object) -> dict[str, Any]:
        try:
            first = read_attachment(photo if isinstance(photo, bytes) else b"")
            if not isinstance(other, bytes):
                return {"embedding": self._release.describe([first.pictures[0].decoded()])[0].vectors.tolist()}
            found = compare_files(self._release, first, read_attachment(other))
        except UnreadablePhoto as error:  # MLflow would answer the whole request with a stack trace
            return {"verdict": "unreadable", "error": error.cause}
        judgement = found.judgement
        return {
            "verdict": str(judgement.verdict),
            "score": judgement.score,
            "inliers": judgement.inliers,
            "mirrored": judgement.mirrored,
            "homography": None if judgement.homography is None else judgement.homography.tolist(),
            "reasons": list(judgement.reasons),
            **found.places,
            "unread": found.unread,
        }


set_model(Copydetect())
