"""The gate fills up to four archives with the same distractors. Each encoder need only embed them once."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from copydetect.decision.examiner import Share
from copydetect.embedding import Description
from copydetect.photos import Photo
from copydetect.release import Release
from copydetect.storage import LocalStore, Missing


class EmbeddingOnce(Release):
    """The release, keeping in `folder` what it makes of each reference. A query is always embedded: it is timed."""

    def __init__(self, release: Release, folder: Path) -> None:
        vars(self).update(vars(release))
        self._kept = LocalStore(folder / release.encoder_id, durable=False)

    def describe(
        self, photos: Sequence[Photo], query: bool = False, *, findable: bool = True, share: Share = map
    ) -> list[Description]:
        if query or not findable:
            return super().describe(photos, query, findable=findable, share=share)
        found = {}
        for photo in photos:
            with suppress(Missing):
                found[photo.digest] = Description.from_bytes(self._kept.get(photo.digest))
        new = [photo for photo in photos if photo.digest not in found]
        for photo, description in zip(new, super().describe(new), strict=True):
            self._kept.put(photo.digest, description.to_bytes())
            found[photo.digest] = description
        return [found[photo.digest] for photo in photos]
