"""Which code is running."""

import hashlib
from functools import cache
from pathlib import Path

import copydetect
from pipelines.datasets.git import git

ROOT = Path(__file__).parents[2]
"""The checkout, or the folder that the packages are installed in."""


@cache
def digest() -> str:
    """A hash of the detector's source. Work is only skipped if the same code did it."""
    files = sorted(Path(copydetect.__file__).parent.rglob("*.py"))
    return hashlib.sha256(b"\0".join(file.read_bytes() for file in files)).hexdigest()[:12]


def version() -> str:
    """The package's version, its source's hash and, in a checkout, the commit."""
    installed = f"{copydetect.__version__}, source {digest()}"
    if not (ROOT / ".git").exists():
        return installed
    return f"{installed}, commit {git('describe', '--always', '--dirty', '--abbrev=40', '--exclude=*', cwd=ROOT)}"
