"""Making a release live, and going back to the one before it."""

from __future__ import annotations

import io
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from copydetect.archive import Live
from copydetect.detector.pixels import LOST
from copydetect.detector.runtime import Runtime
from copydetect.errors import CopydetectError
from copydetect.index import CONTENT
from copydetect.photos import Photo, decode

if TYPE_CHECKING:
    from copydetect.release import Release

LOCK = "promotion"
_KNOWN_PHOTOS = 12
_DEPTH = 32
_SAME_COSINE = 0.9  # two devices' vectors of one photo agree to about 0.99, and two encoders' to about 0
_COMPRESSION_ERROR = 0.02


class CheckFailed(CopydetectError):
    """A release didn't find photos that the archive is known to hold. Nothing that is live has changed."""


def make_live(
    runtime: Runtime,
    release: Release,
    turn: Live,
    move_alias: Callable[[], object] | None,
    step: Callable[[str], object],
) -> Live:
    """Each step can be done again, and only the last changes what detection uses."""
    releases = runtime.archive.releases
    with runtime.archive.lock(LOCK):
        live = releases.live()
        current = live.release if live else None
        step("store")
        releases.put(release.id, release.folder)
        step("embed")
        runtime.embed(release)
        step("index")
        runtime.sharding.grow(release.encoder_id)
        step("check")
        _check_index(runtime, release)
        if live and current != release.id:
            _check_verdicts(runtime, release, live)
        step("alias")
        runtime.archive.database.require_locks()
        if move_alias:
            move_alias()
        step("switch")
        runtime.complete(release)  # the few that come in after this are described by whoever searches next
        # A release with no version isn't the one that the alias names, which would otherwise come back.
        live = releases.switch(replace(turn, alias_pending=bool(live and not turn.version)), replacing=current)
        step("done")
        return live


def rollback(runtime: Runtime) -> Live:
    releases = runtime.archive.releases
    with runtime.archive.lock(LOCK):
        live, previous = releases.live(), releases.previous()
        if not live or not previous:
            raise CopydetectError("There is no earlier release to go back to.")
        release = runtime.release(previous.release)
        runtime.embed(release)
        runtime.sharding.grow(release.encoder_id, wait=False)  # another's shard may take minutes, and upkeep catches up
        _check_index(runtime, release)
        runtime.archive.database.require_locks()
        runtime.complete(release)
        return releases.switch(replace(previous, alias_pending=True), replacing=live.release, back=True)


def _known(runtime: Runtime, digests: Sequence[str]) -> list[Photo]:
    photos = []
    for digest in digests:
        with suppress(*LOST):
            photos.append(runtime.pixels.get(digest))
    return photos


def _check_index(runtime: Runtime, release: Release) -> None:
    """Described afresh, photos of every age must agree with their stored vectors, and be found by them."""
    stored = runtime.archive.vectors.spread(release.encoder_id, _KNOWN_PHOTOS)
    index = runtime.searcher(release).index
    photos = _known(runtime, list(stored))
    for photo, fresh in zip(photos, release.describe(photos) if photos else [], strict=True):
        id, kept = stored[photo.digest]
        a, b = fresh.vectors[:1, :CONTENT].ravel(), kept.vectors[0, :CONTENT]
        agrees = fresh.sufficient and a @ b >= _SAME_COSINE * np.linalg.norm(a) * np.linalg.norm(b)  # never if NaN
        nearest, more = index.search(fresh.probes, _DEPTH) if agrees else ({}, False)
        outranked = more and min(nearest.values(), default=np.inf) >= fresh.similarity(kept) - _COMPRESSION_ERROR
        if not (id in nearest or outranked) and runtime.archive.records.held([photo.digest]):
            raise CheckFailed(
                f"Release {release.id} doesn't find the archive's photo {photo.digest[:12]} in its own index, "
                "so it has not gone live."
            )


def _check_verdicts(runtime: Runtime, release: Release, live: Live) -> None:
    """A release that flags no plain copy is broken, unless these photos defeat the live one too."""
    photos = _known(runtime, list(runtime.archive.vectors.spread(live.encoder, _KNOWN_PHOTOS)))
    if photos and not _flags_any(release, photos) and _flags_any(runtime.release(live.release), photos):
        raise CheckFailed(
            f"Release {release.id} flags none of {len(photos)} photos against their copies, so it has not gone live."
        )


def _flags_any(release: Release, photos: Sequence[Photo]) -> bool:
    return any(release.compare(_saved_again(photo), photo).verdict.flagged for photo in photos)


def _saved_again(photo: Photo) -> Photo:
    file = io.BytesIO()
    Image.fromarray(photo.pixels).save(file, "JPEG", quality=83)
    return decode(file.getvalue())
