"""The release folder, and the starter that ships in the package."""

from copydetect.layout import STARTER
from copydetect.release.encoder import Encoder
from copydetect.release.release import Release

__all__ = ["STARTER", "Encoder", "Release"]
