"""The `[detection]` section of copydetect.toml."""

from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field


class DetectionSettings(BaseModel):
    """How a release is run. What it has learnt, thresholds included, is part of the release."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    device: Literal["auto", "cpu", "cuda"] = Field(
        "auto", description="Where networks run, by default on CUDA if it is there."
    )
    estimator: Literal["magsac", "ransac"] = Field("magsac", description="The robust estimator of a pair's geometry.")
    matcher_weights: Path | None = Field(None, description="The folder that holds the learned matchers' weights.")
    threads: int | None = Field(None, ge=1, description="Photos worked on at once; unset is one for each core.")

    @property
    def release_options(self) -> dict[str, Any]:
        """The keyword arguments of `Release.load`."""
        return self.model_dump(include={"device", "estimator", "matcher_weights"})
