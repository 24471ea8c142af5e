"""Benchmarks on disk: our own layout, and Copydays and DISC21 as they are published."""

import csv
import re
from pathlib import Path

from copydetect.errors import CopydetectError
from copydetect.evaluation.benchmark import Benchmark, Pair, Query
from copydetect.photos import Claim, list_photos

_MANIFEST = "manifest.csv"
_DISC_PHOTO = re.compile(r"Q\d{5}|R\d{6}")
_DISC_FIRST_TEST_QUERY = "Q50000"


def read_benchmark(folder: Path) -> Benchmark:
    """Reads `folder`, telling the layout from what is in it."""
    if not folder.is_dir():
        raise CopydetectError(f"{folder}: no such folder")
    if (folder / "queries.csv").exists():
        benchmark = _own(folder)
    elif (folder / "original").is_dir() or (folder / "200000.jpg").exists():
        benchmark = _copydays(folder)
    elif ground_truth := sorted(folder.glob("*ground*truth*.csv")):
        benchmark = _disc21(folder, ground_truth)
    else:
        raise CopydetectError(
            f"{folder} is not a benchmark: it needs queries.csv (our layout), original/ (Copydays) "
            "or dev_ground_truth.csv (DISC21)"
        )
    if not benchmark.references or not benchmark.queries:
        raise CopydetectError(f"{folder} has no {'queries' if benchmark.references else 'references'}")
    return benchmark


def _photos(folder: Path, pattern: str = "*") -> dict[str, Path]:
    """Files by their name without its extension."""
    photos: dict[str, Path] = {}
    for path in sorted(folder.glob(pattern)):
        if path.name.startswith(".") or path.name in ("Thumbs.db", _MANIFEST) or not path.is_file():
            continue
        if photos.setdefault(path.stem, path) != path:
            raise CopydetectError(f"{path} and {photos[path.stem]} have the same id: rename or remove one")
    return photos


def _lines(path: Path) -> list[list[str]]:
    try:
        with path.open(newline="", encoding="utf-8-sig") as file:
            return [line for line in csv.reader(file) if line]
    except (OSError, UnicodeDecodeError, csv.Error) as error:
        raise CopydetectError(f"{path} can't be read as a UTF-8 CSV: {error}") from error


def _rows(path: Path, *required: str) -> list[dict[str, str]]:
    header, *lines = _lines(path) or [[]]
    if missing := [column for column in required if column not in header]:
        raise CopydetectError(f"{path} has no column {missing[0]}")
    for number, line in enumerate(lines, 2):
        if len(line) != len(header):
            raise CopydetectError(f"{path}, row {number}: {len(line)} cells under {len(header)} columns")
    return [dict(zip(header, line, strict=True)) for line in lines]


def _pairs(path: Path) -> frozenset[Pair]:
    return frozenset((row["query_id"], row["reference_id"]) for row in _rows(path, "query_id", "reference_id"))


def _own(folder: Path) -> Benchmark:
    references, photos, queries = _photos(folder / "references"), _photos(folder / "queries"), {}
    for row in _rows(folder / "queries.csv", "query_id", "track"):
        name, edits = row["query_id"], tuple(filter(None, row.get("edits", "").split("+")))
        if name not in photos or name in queries:
            fault = "is listed twice" if name in queries else "has no photo in queries/"
            raise CopydetectError(f"{folder / 'queries.csv'}: {name!r} {fault}")
        queries[name] = Query(name, photos[name], row["track"], edits, row.get("category", ""))
    truth = _pairs(folder / "truth.csv")
    for query, reference in sorted(truth):
        if query not in queries or reference not in references:
            raise CopydetectError(f"{folder / 'truth.csv'}: the pair {query!r}, {reference!r} names a missing photo")
    ignore = _pairs(folder / "ignore.csv") if (folder / "ignore.csv").exists() else frozenset()
    return Benchmark(references, tuple(queries.values()), truth, ignore, _claims(folder / "references"))


def _claims(folder: Path) -> dict[str, Claim]:
    if not (folder / _MANIFEST).exists():
        return {}
    with list_photos([folder]) as listing:
        return {Path(entry.id).stem: entry.claim for entry in listing.entries}


def _copydays(folder: Path) -> Benchmark:
    """original/200000.jpg is the source of strong/200001.jpg, crops/50/200000.jpg and jpegqual/10/200000.jpg.

    The archives of the original and the strong photos have no folder inside, so those may also lie in `folder` itself.
    """
    loose = _photos(folder, "*.jpg")
    originals = _photos(folder / "original", "*.jpg") | {
        name: loose.pop(name) for name in list(loose) if name[4:] == "00"
    }
    sources = {name[:4]: name for name in originals}
    blocks: dict[tuple[str, ...], dict[str, Path]] = {("strong",): loose | _photos(folder / "strong", "*.jpg")}
    for block in [*sorted(folder.glob("crops/*/")), *sorted(folder.glob("jpegqual/*/"))]:
        blocks[block.relative_to(folder).parts] = _photos(block, "*.jpg")
    queries, truth = [], set()
    for parts, photos in blocks.items():
        for name, path in photos.items():
            if name[:4] not in sources:
                raise CopydetectError(f"{path} has no source in {folder / 'original'}")
            queries.append(Query("_".join([*parts, name]), path, parts[0], ("_".join(parts),)))
            truth.add((queries[-1].id, sources[name[:4]]))
    distractors = {f"distractor_{name}": path for name, path in _photos(folder / "distractors").items()}
    return Benchmark(originals | distractors, tuple(queries), frozenset(truth))


def _disc21(folder: Path, ground_truth: list[Path]) -> Benchmark:
    """Photos may lie in any subfolder. A query whose source wasn't downloaded is left out."""

    def track(query: str) -> str:
        return "dev" if query < _DISC_FIRST_TEST_QUERY else "test"

    photos = {name: path for name, path in _photos(folder, "**/[QR]*.jpg").items() if _DISC_PHOTO.fullmatch(name)}
    lines = [line for path in ground_truth for line in _lines(path) if _DISC_PHOTO.fullmatch(line[0])]
    known, pairs = {track(line[0]) for line in lines}, {(line[0], line[1]) for line in lines if any(line[1:2])}
    orphans = {query for query, reference in pairs if reference not in photos}
    asked = [name for name in photos if name[0] == "Q" and track(name) in known and name not in orphans]
    return Benchmark(
        {name: path for name, path in photos.items() if name[0] == "R"},
        tuple(Query(name, photos[name], track(name)) for name in asked),
        frozenset(pair for pair in pairs if pair[0] in photos and pair[0] not in orphans),
    )
