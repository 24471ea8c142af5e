import pytest

from copydetect.detector import Detector


@pytest.fixture
def detector(workspace, starter):
    with Detector.open(workspace, starter) as detector:
        yield detector
