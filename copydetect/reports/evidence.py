"""The picture that shows why two photos were linked. A is the query, and B the photo that it matches."""

import textwrap
from collections.abc import Sequence

import cv2
import numpy as np
from PIL import Image

from copydetect.decision import Judgement, Verdict
from copydetect.locator.quads import project
from copydetect.matching.interface import Correspondences
from copydetect.photos import Photo
from copydetect.reports.evidence_alignment import CASING, CHANGED, PAPER, Aligned, align_pair, shared_region
from copydetect.reports.lettering import INK, MUTED, Colour, fitted, write

__all__ = ["Aligned", "align_pair", "draw_evidence", "draw_matches", "matcher_colour", "shared_region"]

# Okabe and Ito's colours, which stay apart for colour-blind readers.
_MATCHER_COLOURS: dict[str, Colour] = {
    "sift": (0, 190, 130),
    "lightglue": (86, 180, 233),
    "superglue": (86, 180, 233),
    "loftr": (204, 121, 167),
}
_OTHER_MATCHER: Colour = (240, 160, 0)
_OUTLINE: Colour = (0, 114, 255)
_HEADINGS = {
    Verdict.COPY: "Matches: the same photo",
    Verdict.SAME_SCENE: "Matches: another shot of the same scene",
    Verdict.DISTINCT: "No match",
    Verdict.INSUFFICIENT: "Too little to judge",
    Verdict.UNREADABLE: "Unreadable",
}
_GAP, _LINE, _TEXT = 16, 26, 15
_MOST_LINES = 45  # for each matcher: more would hide the photos


def draw_evidence(
    a: Photo, b: Photo, judgement: Judgement, *, names: tuple[str, str] = ("A", "B"), width: int = 1200
) -> Image.Image:
    """The verdict and its reasons, the pair with its inliers and shared region, and the two aligned."""
    parts = [
        _heading(judgement, width),
        _captions(names, width),
        np.asarray(draw_matches(a, b, judgement.matches, homography=judgement.homography, width=width)),
    ]
    if aligned := align_pair(a, b, judgement, side=_column(3, width)):
        if aligned.boxes:
            last, caption = aligned.changes, "What changed"
        else:
            last = Image.blend(aligned.a, aligned.b, 0.5)
            caption = "Overlaid: no region changed" if judgement.verdict == Verdict.COPY else "Overlaid"
        parts.append(_captions(("Left photo: the shared region", "Right photo, aligned with it", caption), width))
        parts.append(_side_by_side([np.asarray(picture) for picture in (aligned.a, aligned.b, last)], width)[0])
    return Image.fromarray(np.vstack([*parts, _strip(width, _GAP)]))


def draw_matches(
    a: Photo, b: Photo, matches: Correspondences | None, *, homography: np.ndarray | None = None, width: int = 1200
) -> Image.Image:
    """The pair side by side, with lines for the inliers in their matchers' colours, above a legend."""
    page, places = _side_by_side([a.pixels, b.pixels], width)
    legend: list[tuple[str, Colour]] = []

    def on_page(points: np.ndarray, side: int) -> np.ndarray:
        x, y, across, down = places[side]
        return np.round(points / (a, b)[side].size * (across, down) + (x, y) - 0.5).astype(np.int32)

    region = shared_region(a.size, b.size, homography)
    if region is not None and homography is not None:
        outlines = [on_page(region, 0), on_page(project(homography, region), 1)]
        cv2.polylines(page, outlines, True, CASING, 4, cv2.LINE_AA)
        cv2.polylines(page, outlines, True, _OUTLINE, 2, cv2.LINE_AA)
        legend.append(("shared region", _OUTLINE))
    if matches is not None:
        lines = page.copy()
        for name in sorted(set(matches.matcher.tolist())):
            found, colour = matches.matcher == name, matcher_colour(name)
            inliers = np.flatnonzero(found & matches.inlier)
            shown = np.random.default_rng(0).permutation(inliers)[:_MOST_LINES]
            ends = zip(on_page(matches.a[shown], 0).tolist(), on_page(matches.b[shown], 1).tolist(), strict=True)
            for start, end in ends:
                cv2.line(lines, start, end, colour, 1, cv2.LINE_AA)
                for point in (start, end):
                    cv2.circle(lines, point, 3, colour, -1, cv2.LINE_AA)
            legend.append((f"{name}: {len(inliers):,} inliers of {found.sum():,}", colour))
        page = cv2.addWeighted(lines, 0.85, page, 0.15, 0)
    return Image.fromarray(np.vstack([page, _legend(legend, width)]))


def matcher_colour(name: str) -> Colour:
    return _MATCHER_COLOURS.get(name, _OTHER_MATCHER)


def _strip(width: int, height: int) -> np.ndarray:
    return np.full((height, width, 3), 255, np.uint8)


def _column(columns: int, width: int) -> int:
    return (width - _GAP) // columns - _GAP


def _side_by_side(pictures: Sequence[np.ndarray], width: int) -> tuple[np.ndarray, list[tuple[int, int, int, int]]]:
    """A row of equal columns, and where each picture went in it: (x, y, width, height)."""
    column = _column(len(pictures), width)
    sizes = [np.maximum(1, np.array(p.shape[1::-1]) * column // max(p.shape[:2])).tolist() for p in pictures]
    page, places = _strip(width, max(down for _, down in sizes)), []
    for n, (picture, (across, down)) in enumerate(zip(pictures, sizes, strict=True)):
        left = _GAP + n * (column + _GAP)
        x, y = left + (column - across) // 2, (len(page) - down) // 2
        page[:, left : left + column] = PAPER
        method = cv2.INTER_AREA if across < picture.shape[1] else cv2.INTER_CUBIC
        page[y : y + down, x : x + across] = cv2.resize(picture, (across, down), interpolation=method)
        places.append((x, y, across, down))
    return page, places


def _heading(judgement: Judgement, width: int) -> np.ndarray:
    reasons = textwrap.wrap(", ".join(judgement.reasons), int((width - 2 * _GAP) / (0.56 * _TEXT)))
    strip = _strip(width, 46 + _LINE * len(reasons))
    colour = CHANGED if judgement.verdict.flagged else INK
    end = write(strip, _HEADINGS[judgement.verdict], _GAP, 38, 22, colour, bold=True)
    write(strip, f"score {judgement.score:.2f}", end + _GAP, 38, _TEXT, MUTED)
    for n, line in enumerate(reasons, 1):
        write(strip, line, _GAP, 38 + n * _LINE, _TEXT)
    return strip


def _captions(captions: Sequence[str], width: int) -> np.ndarray:
    strip, column = _strip(width, _LINE + 6), _column(len(captions), width)
    for n, caption in enumerate(captions):
        write(strip, fitted(caption, column, _TEXT), _GAP + n * (column + _GAP), _LINE - 3, _TEXT, MUTED)
    return strip


def _legend(entries: Sequence[tuple[str, Colour]], width: int) -> np.ndarray:
    strip, x = _strip(width, _LINE + 2), _GAP
    for text, colour in entries:
        cv2.rectangle(strip, (x, 13), (x + 16, 16), colour, -1)
        x = write(strip, text, x + 22, 20, _TEXT - 2) + _GAP
    return strip
