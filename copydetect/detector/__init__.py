"""The one path from a photo to its matches, used by every command, route and gate."""

from copydetect.archive import Superseded
from copydetect.detector.detector import Detector
from copydetect.detector.ignoring import Unignorable
from copydetect.detector.promotion import CheckFailed
from copydetect.detector.results import Group, Result, Retrieved, Scan, Status

__all__ = ["CheckFailed", "Detector", "Group", "Result", "Retrieved", "Scan", "Status", "Superseded", "Unignorable"]
