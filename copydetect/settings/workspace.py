"""The workspace: a folder with optional settings, and the state that copydetect keeps there."""

import json
import os
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from copydetect.errors import CopydetectError
from copydetect.settings.detection import DetectionSettings
from copydetect.settings.lifecycle import GateSettings, LifecycleSettings, MonitorSettings
from copydetect.settings.service import ServiceSettings
from copydetect.settings.stores import ArchiveSettings, IndexSettings, StorageSettings
from copydetect.settings.webhooks import WebhookSettings

FILE_NAME = "copydetect.toml"
_PREFIX = "COPYDETECT_"


class Settings(BaseModel):
    """All of copydetect.toml, one field a section."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    detection: DetectionSettings = Field(default_factory=DetectionSettings)
    archive: ArchiveSettings = Field(default_factory=ArchiveSettings)
    storage: StorageSettings = Field(default_factory=StorageSettings)
    index: IndexSettings = Field(default_factory=IndexSettings)
    service: ServiceSettings = Field(default_factory=ServiceSettings)
    webhooks: WebhookSettings = Field(default_factory=WebhookSettings)
    lifecycle: LifecycleSettings = Field(default_factory=LifecycleSettings)
    gate: GateSettings = Field(default_factory=GateSettings)
    monitor: MonitorSettings = Field(default_factory=MonitorSettings)


@dataclass(frozen=True)
class Workspace:
    root: Path
    settings: Settings

    @classmethod
    def open(cls, path: Path | str | None = None) -> Self:
        """The workspace at `path`, else at $COPYDETECT_WORKSPACE, else in the current folder. Creates nothing.

        A variable COPYDETECT_<SECTION>__<KEY> overrides that key of copydetect.toml.
        """
        root = Path(path or os.environ.get("COPYDETECT_WORKSPACE") or ".").expanduser().resolve()
        if root.exists() and not root.is_dir():
            raise CopydetectError(f"{root} is a file, but a workspace is a folder")
        settings = _read_settings(root / FILE_NAME, os.environ)
        if weights := settings.detection.matcher_weights:
            detection = settings.detection.model_copy(update={"matcher_weights": root / weights.expanduser()})
            settings = settings.model_copy(update={"detection": detection})
        return cls(root, settings)

    @property
    def var(self) -> Path:
        """The folder of the archive, the dataset registry and Airflow's home."""
        return self.root / "var"

    @property
    def downloads(self) -> Path:
        """The cache of linked photos, each under its content hash."""
        return self.var / "downloads"


def _read_settings(file: Path, environment: Mapping[str, str]) -> Settings:
    try:
        values = tomllib.loads(file.read_text("utf-8-sig")) if file.exists() else {}
    except (OSError, ValueError) as error:
        raise CopydetectError(f"{file} can't be read: {error}") from error
    origins = {}
    for name, text in environment.items():
        section, _, key = name.removeprefix(_PREFIX).lower().partition("__")
        if name.startswith(_PREFIX) and key and text and isinstance(values.setdefault(section, {}), dict):
            values[section][key] = _value(name, text)
            origins[section, key] = name
    try:
        return Settings.model_validate(values)
    except ValidationError as error:
        problem = error.errors()[0]
        place = tuple(map(str, problem["loc"][:2]))
        origin = next((name for key, name in origins.items() if key[: len(place)] == place), file)
        # The value stays out of the message, and of its traceback: it may hold a password.
        message = problem["msg"].removeprefix("Value error, ")
        cause = _unknown(place) if problem["type"] == "extra_forbidden" else f"{'.'.join(place)}: {message}"
        raise CopydetectError(f"{origin}: {cause}") from None


def _value(name: str, text: str) -> Any:
    """pydantic reads numbers and booleans from text, but a list has to be parsed first."""
    try:
        return json.loads(text) if text.startswith("[") else text
    except ValueError:
        raise CopydetectError(f'{name}: write a list as JSON, such as ["a", "b"]') from None


def _unknown(place: tuple[str, ...]) -> str:
    sections = Settings().model_dump()
    keys = [f"{section}.{key}" for section, values in sections.items() for key in values]
    same_key = [key for key in keys if key.endswith(f".{place[-1]}")]
    known = same_key or (keys if len(place) > 1 else list(sections))
    nearest = get_close_matches(".".join(place), known, n=1, cutoff=0)[0]
    return f"unknown setting '{'.'.join(place)}'; the nearest known one is '{nearest}'"
