"""EPID-easy, EPID-difficult and the everyday set, built from one split of the user's photos.

A set is a folder with references/, queries/, queries.csv, truth.csv, ignore.csv and contact-sheet.jpg. For one
corpus, seed and size, the three kinds have the same references and edit the same photos.
"""

import csv
import shutil
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from copydetect.augment.epid_edits import light, table6
from copydetect.augment.epid_plan import PhotoSet, PlannedQuery, SourcePhoto, name_of, plan, token
from copydetect.augment.tiers import edit
from copydetect.errors import CopydetectError
from copydetect.photos import decode
from copydetect.reports.sheets import Tile, draw_sheet

__all__ = ["KINDS", "join_shards", "table6", "write_epid"]

KINDS = ("easy", "difficult", "everyday")
_COLUMNS = {
    "queries.csv": ["query_id", "track", "edits", "category"],
    "truth.csv": ["query_id", "reference_id"],
    "ignore.csv": ["query_id", "reference_id"],
}
Tables = dict[str, list[list[str]]]


def write_epid(
    corpus: PhotoSet,
    kind: str,
    folder: Path,
    *,
    seed: int = 0,
    queries: int = 400,
    references: int = 1000,
    shard: int = 0,
    shards: int = 1,
) -> None:
    """Writes a set of at most `queries` queries and `references` references, in place of any in `folder`.

    Each query has its own seed, so `shards` calls may each write a part to a folder of their own, for `join_shards`.
    """
    if kind not in KINDS:
        raise CopydetectError(f"there is no EPID set {kind!r}: choose from {', '.join(KINDS)}")
    chosen = plan(corpus, seed=seed, queries=queries, references=references)
    # What fills the rest of a collage must not be a reference, or the query would have a source that isn't listed.
    fillers = [query.photo for query in chosen.queries if query.source is None]
    _clear(folder)
    for photo in chosen.references[shard::shards]:
        shutil.copyfile(photo.path, folder / "references" / f"r{name_of(photo)}{photo.path.suffix}")
    tables: Tables = {name: [] for name in _COLUMNS}
    for query in chosen.queries[shard::shards]:
        key = token(seed, kind, name_of(query.photo))
        pixels, edits = _edited(query, kind, np.random.default_rng(int(key, 16)), fillers)
        Image.fromarray(pixels).save(folder / "queries" / f"q{key}.jpg", quality=92)
        tables["queries.csv"].append([f"q{key}", kind, "+".join(edits), query.photo.category])
        tables["truth.csv"] += [[f"q{key}", f"r{name_of(query.source)}"]] if query.source else []
        tables["ignore.csv"] += [[f"q{key}", f"r{name_of(photo)}"] for photo in query.unknown]
    _write_tables(folder, tables)
    if shards == 1:
        _write_contact_sheet(folder, tables)


def join_shards(parts: Sequence[Path], folder: Path) -> None:
    """Writes to `folder` the same bytes as one unsharded `write_epid` would."""
    _clear(folder)
    tables: Tables = {name: [] for name in _COLUMNS}
    for part in parts:
        for photos in ("references", "queries"):
            for photo in (part / photos).glob("*"):
                shutil.copyfile(photo, folder / photos / photo.name)
        for name, rows in tables.items():
            with (part / name).open(newline="", encoding="utf-8") as file:
                rows += list(csv.reader(file))[1:]
    _write_tables(folder, tables)
    _write_contact_sheet(folder, tables)


def _edited(
    query: PlannedQuery, kind: str, rng: np.random.Generator, fillers: Sequence[SourcePhoto]
) -> tuple[np.ndarray, tuple[str, ...]]:
    pixels = decode(query.photo.path).pixels
    if kind == "difficult":
        return table6(pixels, rng)
    if kind == "easy":
        return (pixels, ()) if query.natural else light(pixels, rng)
    edited = edit(pixels, rng, ("everyday",), lambda: decode(fillers[int(rng.integers(len(fillers)))].path).pixels)
    return edited.pixels, edited.edits


def _clear(folder: Path) -> None:
    (folder / "queries.csv").unlink(missing_ok=True)
    for photos in (folder / "references", folder / "queries"):
        shutil.rmtree(photos, ignore_errors=True)
        photos.mkdir(parents=True)


def _write_tables(folder: Path, tables: Tables) -> None:
    for name, rows in reversed(tables.items()):  # queries.csv last: without it, a half-written set is no benchmark
        with (folder / name).open("w", newline="", encoding="utf-8") as file:
            csv.writer(file, lineterminator="\n").writerows([_COLUMNS[name], *sorted(rows)])


def _write_contact_sheet(folder: Path, tables: Tables, columns: int = 8) -> None:
    """Sources above their queries, like the paper's Figure 5, then a row of honest queries."""
    edits = {row[0]: row[2].replace("+", ", ") or "unedited" for row in tables["queries.csv"]}
    pairs, honest = sorted(tables["truth.csv"]), sorted(edits.keys() - {row[0] for row in tables["truth.csv"]})
    rows = []
    for shown in filter(None, (pairs[:columns], pairs[columns : 2 * columns])):
        rows.append([Tile(next((folder / "references").glob(f"{source}*")), "source") for _, source in shown])
        rows.append([Tile(folder / "queries" / f"{query}.jpg", edits[query]) for query, _ in shown])
    rows.append([Tile(folder / "queries" / f"{query}.jpg", f"honest: {edits[query]}") for query in honest[:columns]])
    draw_sheet(rows).save(folder / "contact-sheet.jpg", quality=85)
