"""What the pair's page draws over its photos. Coordinates are shares of a photo's width and height."""

from dataclasses import dataclass

import numpy as np

from copydetect.archive import Direction, Pair, Record, Relation
from copydetect.locator.quads import project
from copydetect.matching.interface import Correspondences
from copydetect.reports.evidence import matcher_colour, shared_region

_MOST_LINES = 60  # for each matcher: more would hide the photos


@dataclass(frozen=True)
class ShownPhoto:
    """One photo of the pair. Outlines are written as SVG's `points`."""

    record: Record
    title: str
    shared: str
    changed: list[str]


@dataclass(frozen=True)
class MatcherLines:
    """A line is x and y in the first side's photo, then in the second's."""

    name: str
    colour: str
    inliers: int
    lines: list[list[float]]


def sides(pair: Pair) -> tuple[ShownPhoto, ShownPhoto]:
    """The later photo, then the earlier. A changed region is outlined in both, to show where to compare."""
    homography = pair.judgement.homography
    region = shared_region(pair.query.size, pair.reference.size, homography)
    boxes = [np.array([(x0, y0), (x1, y0), (x1, y1), (x0, y1)]) for x0, y0, x1, y1 in pair.judgement.changed]

    def side(record: Record, title: str) -> ShownPhoto:
        def outline(polygon: np.ndarray | None) -> str:
            if polygon is not None and record is pair.reference:
                polygon = None if homography is None else project(homography, polygon)
            return "" if polygon is None else " ".join(f"{x:.4f},{y:.4f}" for x, y in polygon / record.size)

        return ShownPhoto(record, title, outline(region), [points for box in boxes if (points := outline(box))])

    if pair.relation is Relation.CATALOGUE:
        titles = "Claim", "Catalogue"
    else:
        titles = ("Checked", "Found") if pair.direction is Direction.UNKNOWN else ("Later", "Earlier")
    return side(pair.reuse, titles[0]), side(pair.original, titles[1])


def matcher_lines(pair: Pair, matches: Correspondences) -> list[MatcherLines]:
    ends = [matches.a / pair.query.size, matches.b / pair.reference.size]
    lines = np.hstack(ends if pair.reuse is pair.query else ends[::-1]).astype(float).round(4)
    matchers = []
    for name in sorted(set(matches.matcher[matches.inlier].tolist())):
        inliers = lines[matches.inlier & (matches.matcher == name)]
        shown = np.random.default_rng(0).permutation(inliers)[:_MOST_LINES]
        matchers.append(MatcherLines(name, f"rgb{matcher_colour(name)}", len(inliers), shown.tolist()))
    return matchers
