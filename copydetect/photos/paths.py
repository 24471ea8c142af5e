"""Takes claims from photos' paths: `--claim-from`."""

import re
import unicodedata
from dataclasses import replace
from pathlib import Path

from copydetect.errors import CopydetectError
from copydetect.photos.claim import TEXT_FIELDS, Claim
from copydetect.photos.ids import known_id, read_id


class ClaimsFromPaths:
    """The rule "folder" takes the name of a photo's own folder.

    Any other rule is a regular expression, searched for in the path below the searched folder, then in the whole path.
    Groups named after fields fill those; otherwise the first group, or the whole match, is the claim.
    """

    def __init__(self, rule: str) -> None:
        self._rule = rule
        self._folders: dict[tuple[Path, str], Path] = {}

    def fill(self, claim: Claim, name: str, root: Path) -> Claim:
        """`claim` with its empty fields taken from `name`, a photo's path."""
        path = Path(unicodedata.normalize("NFC", name))  # macOS decomposes accents, at which \w would stop
        root = Path(unicodedata.normalize("NFC", str(root)))
        fields = {"claim": self._folder(path, root)} if self._rule == "folder" else self._groups(path, root)
        empty = {field: read_id(field, value) for field, value in fields.items() if not getattr(claim, field)}
        return replace(claim, **empty)  # type: ignore[arg-type]

    def _folder(self, path: Path, root: Path) -> str:
        folder = path.parent
        name = known_id(folder.resolve().name if folder.name in ("", "..") else folder.name)
        first = self._folders.setdefault((root, name), folder)
        if name and first != folder:  # such as 1001/photos and 1002/photos, whose copies would go unreported
            raise CopydetectError(
                f"--claim-from folder would make one claim of {first} and {folder}: give a regular expression "
                "instead, such as '^([^/]+)/' for the topmost folder"
            )
        return name

    def _groups(self, path: Path, root: Path) -> dict[str, str]:
        below = path.relative_to(root) if path.is_relative_to(root) else path
        found = re.search(self._rule, below.as_posix()) or re.search(self._rule, path.as_posix())
        if not found:
            return {}
        named = {field: value or "" for field, value in found.groupdict().items() if field in TEXT_FIELDS}
        return named or {"claim": found[1 if found.re.groups else 0] or ""}
