"""The ignore list at work: on the matches of a check, and on the pairs that were found before an entry."""

import io
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
from cachetools import LRUCache, cached
from more_itertools import chunked
from PIL import Image

from copydetect.archive import Archive, Match, NotFound, Pair
from copydetect.decision import Judgement
from copydetect.detector.pixels import LOST, Pixels
from copydetect.detector.shared_parts import Sketch, is_painted_on, kept_size, share_only, shared_picture
from copydetect.embedding import Description
from copydetect.errors import CopydetectError
from copydetect.index import Index
from copydetect.photos import Photo, decode

_KEPT = 100  # entries in memory, at 3 MB each
_DEPTH = 8192  # files near an entry, whose pairs a sweep looks at
_PATIENCE = 50  # pairs of files in a row that the entry doesn't explain, after which those further off won't either


class Unignorable(CopydetectError):
    """There is nothing to recognise the picture by."""


class Ignoring:
    def __init__(self, archive: Archive, pixels: Pixels) -> None:
        self._list, self._pixels = archive.ignored, pixels
        self._sketch = cached(LRUCache(_KEPT), lock=threading.Lock())(lambda id: Sketch.of(self.picture(id)))

    def picture(self, id: int) -> Photo:
        return decode(self._list.picture(id))

    def add(self, photo: Photo, by: str, note: str) -> int:
        if Sketch.of(photo).blank:
            raise Unignorable("This picture is too blank to be recognised again, so it can't be ignored.")
        return self._list.add(_png(kept_size(photo)), by, note)

    def add_shared(self, pair: Pair, by: str, note: str) -> int:
        photos = self._pixels.get(pair.query.digest), self._pixels.get(pair.reference.digest)
        if (picture := shared_picture(*photos, pair.judgement.homography)) is None:
            raise Unignorable("These two photos share no picture that could be ignored: reject the match instead.")
        return self._list.add(_png(picture), by, note, pair.query.id)

    def marked(self, query: Callable[[], Photo], found: Sequence[Match]) -> tuple[Match, ...]:
        """Each flagged match, with the entry that explains it if one does.

        The list is read anew each time, which is how an entry takes effect at once in every process.
        """
        if not any(match.judgement.verdict.flagged for match in found) or not (ids := self._list.ids()):
            return tuple(found)
        photo, entries = query(), {}
        sketch = Sketch.of(photo)
        for match in found:
            if match.judgement.verdict.flagged and (digest := match.reference.digest) not in entries:
                entries[digest] = self._explaining(ids, photo, sketch, digest, match.judgement)
        return tuple(replace(match, ignored=entries.get(match.reference.digest)) for match in found)

    def sweep(self, id: int, description: Description, index: Index) -> None:
        """Clear the undecided pairs that an entry explains, from the photos most like it outwards."""
        seen: dict[tuple[str, str], bool] = {}

        @cached(seen, key=lambda pair: (pair.query.digest, pair.reference.digest))
        def explained(pair: Pair) -> bool:
            with suppress(*LOST):
                photo = self._pixels.get(pair.query.digest)
                return bool(self._explaining([id], photo, Sketch.of(photo), pair.reference.digest, pair.judgement))
            return False

        last_hit = 0
        for some in chunked(index.search(description.probes, _DEPTH)[0], _PATIENCE // 2):
            cleared = [pair.id for pair in self._list.clearable(some) if explained(pair)]
            self._list.clear(id, cleared)
            if cleared:
                last_hit = len(seen)
            elif len(seen) - last_hit >= _PATIENCE:
                return

    def _explaining(
        self, ids: Sequence[int], query: Photo, sketch: Sketch, digest: str, judgement: Judgement
    ) -> int | None:
        try:
            reference = self._pixels.get(digest)
        except LOST:
            return None
        other = Sketch.of(reference)
        for id in ids:
            with suppress(NotFound, *LOST):  # removed a moment ago; or damaged, which `verify` tells
                if share_only(own := self._sketch(id), sketch, other, judgement.homography):
                    return None if is_painted_on(own, query, reference, judgement) else id
        return None


def _png(pixels: np.ndarray) -> bytes:
    Image.fromarray(pixels).save(file := io.BytesIO(), "PNG")
    return file.getvalue()
