"""Running git for the data registry."""

import os
import re
import subprocess
from pathlib import Path

from copydetect.errors import CopydetectError
from copydetect.storage import Unavailable

# The registry's commits are the program's own: they need no identity, key or hook from whoever runs it.
_SETTINGS = (
    "user.name=copydetect",
    "user.email=copydetect@localhost",
    "commit.gpgsign=false",
    "tag.gpgsign=false",
    f"core.hooksPath={os.devnull}",
    f"core.excludesFile={os.devnull}",
)
# Set inside a git hook, where they would turn every command on the hook's repository.
_REPOSITORY_VARIABLES = {"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"}


def git(*arguments: str | Path, cwd: Path | None = None) -> str:
    command = ["git", *(part for setting in _SETTINGS for part in ("-c", setting)), *arguments]
    environment = {key: value for key, value in os.environ.items() if key not in _REPOSITORY_VARIABLES}
    try:
        done = subprocess.run(
            command, cwd=cwd, env=environment | {"GIT_TERMINAL_PROMPT": "0"}, capture_output=True, text=True
        )
    except FileNotFoundError:
        raise CopydetectError("The data registry needs git: install it, and run this again.") from None
    if done.returncode:
        cause = without_credentials(" ".join(done.stderr.split()))
        raise Unavailable(f"The data registry failed at `git {arguments[0]}`: {cause}")
    return done.stdout.strip()


def without_credentials(text: str) -> str:
    """The text, with the user and password taken out of every address in it. An SSH user's name is no secret."""
    return re.sub(r"(?<!ssh)://[^/\s]*@", "://", text)
