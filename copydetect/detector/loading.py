"""Release folders, as the settings have them run."""

from pathlib import Path
from typing import TYPE_CHECKING

from copydetect.settings import Settings

if TYPE_CHECKING:
    from copydetect.release import Release


def load_release(settings: Settings, folder: Path) -> "Release":
    from copydetect.release import Release  # torch takes seconds to import, and not every command needs it

    return Release.load(folder, **settings.detection.release_options)
