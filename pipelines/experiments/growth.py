"""Accuracy as a benchmark's archive is grown with distractors."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import cv2
import numpy as np

from copydetect.augment import Edited, everyday, screenshots
from copydetect.augment.sample import draw_scene
from copydetect.cli.console import progress
from copydetect.detector import Detector
from copydetect.errors import CopydetectError
from copydetect.evaluation import Benchmark
from copydetect.evaluation.run import Scoresheet, entry_of, found_in
from copydetect.photos import Claim, Entry, UnreadablePhoto, decode
from copydetect.release import Release
from pipelines.experiments.output import ResultTable

_DRAWN_ONE_IN = 20
_VARIATIONS = (
    (everyday.crop, 0.9),
    (everyday.mirror, 0.5),
    (everyday.turn, 0.3),
    (everyday.tone, 0.3),
    (everyday.watermark, 0.05),
    (screenshots.screenshot, 0.03),
)


def growth(
    release: Release, benchmark: Benchmark, photos: Sequence[Entry], sizes: Sequence[int], threads: int | None
) -> ResultTable:
    """A row for each track at each of the archive's `sizes`. Every match with a distractor counts as wrong."""
    if not photos:
        raise CopydetectError("There are no photos to grow the archive with: give --distractors FOLDER.")
    rows: list[dict[str, Any]] = []
    more = distractors(photos)
    with Detector.temporary(release, threads=threads) as detector:
        Scoresheet(benchmark).fill_archive(detector)
        for size in sorted(sizes):
            wanted = max(0, size - detector.archive.records.count())
            for _ in progress(detector.add(itertools.islice(more, wanted)), total=wanted, label=f"Growing to {size:,}"):
                pass
            sheet, queries = Scoresheet(benchmark), benchmark.queries
            for result in progress(detector.check(map(entry_of, queries)), total=len(queries), label="Checking"):
                sheet.score(result.entry.id, found_in(result))
            evaluation = sheet.evaluation()
            for track in evaluation.tracks:
                found = evaluation.where(track=track).figures()
                figures = {name: getattr(found, name) for name in ("recall_at_ten", "micro_ap", "caught", "accused")}
                rows.append({"photos": detector.archive.records.count(), "track": track, **figures})
    return ResultTable("growth", "The whole detector, as the archive grows", rows)


def distractors(photos: Sequence[Entry]) -> Iterator[Entry]:
    """Without end: the photos as they are, then variations of them, among scenes from the sample's generator."""
    for number in itertools.count():
        name, source = f"distractor {number}", photos[number % len(photos)].source
        yield Entry(
            name, source if number < len(photos) else _varied(photos[number % len(photos)], number), Claim(name)
        )


def _varied(photo: Entry, number: int) -> bytes:
    rng = np.random.default_rng(number)
    try:
        pixels = decode(photo.source, 640).pixels if rng.integers(_DRAWN_ONE_IN) else draw_scene(number, (512, 384))
    except UnreadablePhoto:
        pixels = draw_scene(number, (512, 384))
    picture = Edited.of(pixels[..., rng.permutation(3)].copy())
    for step, chance in _VARIATIONS:
        if rng.random() < chance:
            picture = step(picture, rng, lambda: pixels)
    return cv2.imencode(".jpg", picture.pixels, [cv2.IMWRITE_JPEG_QUALITY, 85])[1].tobytes()
