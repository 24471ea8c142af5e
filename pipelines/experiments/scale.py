"""Search and the HTTP service, on a benchmark's references and again once the archive has been filled to a size."""

import io
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from copydetect.archive import Archive, Role
from copydetect.archive.archive import FILES
from copydetect.cli.console import note, progress
from copydetect.detector import Detector
from copydetect.detector.candidates import CANDIDATES, search_views
from copydetect.detector.follower import Follower
from copydetect.detector.sharding import Sharding, batch_of
from copydetect.embedding import Description
from copydetect.evaluation import Benchmark
from copydetect.photos import decode
from copydetect.release import Release
from copydetect.settings import Workspace
from copydetect.settings.stores import IndexSettings
from copydetect.storage.local import LocalStore
from pipelines.experiments.filler import fill
from pipelines.experiments.output import ResultTable
from pipelines.experiments.scratch import served
from pipelines.experiments.workloads import Figures, stream_of

_PHONE = (4000, 3000)
_SEARCHES, _RESIZED = 300, 20
_CUSTOMER = "bench"


def scale(release: Release, benchmark: Benchmark, claims: int, photos: int) -> ResultTable:
    """The same `claims` are sent to the small archive, forgotten, and sent to the one of `photos` photos."""
    entries, stream = stream_of(benchmark, claims)
    large = [_as_from_a_phone(entry.source) for entry in progress(stream, label="Enlarging claims")]
    with tempfile.TemporaryDirectory(prefix="copydetect-") as folder:
        workspace = Workspace.open(Path(folder))
        with Detector.open(workspace) as detector:
            archive, encoder = detector.archive, release.encoder_id
            detector.make_live(release)
            digests = {result.entry.id: result.record.digest for result in detector.add(entries) if result.record}
            known = archive.vectors.known(encoder, digests.values())
            held = {name: found for name, digest in digests.items() if (found := known[digest][1]) and found.sufficient}
            copies = _copies(release, benchmark, held)
            token = archive.tokens.create("bench", Role.SUBMIT)

            def measure() -> Figures:
                size: Figures = {"photos": archive.records.count()}
                note(f"Timing search and the service at {size['photos']:,} photos")
                return size | _search(archive, encoder, copies) | _service(workspace, token, large)

            small = measure()
            detector.forget(customer=_CUSTOMER)
            note(f"Filling the archive to {photos:,} photos")
            # Not the sources, which would each lie at the heart of a cluster.
            sources = {source for _, source in benchmark.truth}
            real = np.stack([description.vectors[0] for name, description in held.items() if name not in sources])
            store = LocalStore(workspace.root / FILES, durable=False)
            with progress(total=(more := max(0, photos - archive.records.count())), label="Filling") as bar:
                for added in fill(archive, store, encoder, real, more):
                    bar.update(added)
            start = time.perf_counter()
            detector.maintain()
            built = {"index_built_s": time.perf_counter() - start}
            full = measure() | built
    rows = [{"figure": name, "small": small.get(name), "filled": value} for name, value in full.items()]
    return ResultTable("scale", "Search, and 12-megapixel claims through the service, as the archive grows", rows)


def _as_from_a_phone(source: Path | bytes) -> bytes:
    """Enlarged, with grain, since the time to decode a JPEG goes with its bytes."""
    picture = Image.fromarray(decode(source).pixels)
    pixels = np.asarray(picture.resize(_PHONE if picture.width > picture.height else _PHONE[::-1]))
    grain = np.random.default_rng(0).integers(0, 12, (*pixels.shape[:2], 1), np.uint8)
    Image.fromarray(np.minimum(pixels, 243) + grain).save(file := io.BytesIO(), "JPEG", quality=90)
    return file.getvalue()


def _copies(release: Release, benchmark: Benchmark, held: dict[str, Description]) -> list[tuple[Description, bytes]]:
    """Reused queries, each with its source's stored description."""
    sources = {query: held[source] for query, source in sorted(benchmark.truth) if source in held}
    queries = [query for query in benchmark.queries if query.id in sources]
    chosen = [queries[number] for number in np.random.default_rng(0).permutation(len(queries))[:_SEARCHES]]
    described = [(release.describe([decode(one.path)], query=True)[0], sources[one.id].to_bytes()) for one in chosen]
    return [copy for copy in described if copy[0].sufficient]


def _search(archive: Archive, encoder: str, copies: Sequence[tuple[Description, bytes]]) -> Figures:
    follower = Follower(archive, encoder, Sharding(archive, IndexSettings()), lambda _: None)
    index, shards = follower.at(archive.changes.head().change), archive.shards.of(encoder)
    waits, found = [], []
    for query, _ in copies:
        start = time.perf_counter()
        nearest, _ = search_views(index, query)
        waits.append(1000 * (time.perf_counter() - start))
        found.append({description.to_bytes() for _, description in archive.vectors.by_id(list(nearest))})
    exact = _ranks(archive, encoder, copies) < CANDIDATES
    figures = {
        "search_p50_ms": float(np.median(waits)),
        "search_p95_ms": float(np.percentile(waits, 95)),
        "sources_in_exact_top_ten": float(exact.mean()),
        "of_those_found": float(
            np.mean([copy[1] in own for copy, own in zip(copies, found, strict=True)], where=exact)
        ),
    }
    if shards:
        size = sum(archive.shards.file(shard).stat().st_size for shard in shards)
        figures["index_bytes_a_photo"] = size / sum(shard.photos for shard in shards)
    return figures


def _ranks(archive: Archive, encoder: str, copies: Sequence[tuple[Description, bytes]]) -> np.ndarray:
    """How many stored vectors exact search would put before each query's source."""
    probes = np.concatenate([query.probes for query, _ in copies])
    firsts = np.cumsum([0, *(len(query.probes) for query, _ in copies)])[:-1]
    own = np.array([query.similarity(Description.from_bytes(source)) for query, source in copies])
    ranks = np.zeros(len(copies))
    for page in archive.vectors.between(encoder, 1, archive.changes.head().change):
        ranks += (np.maximum.reduceat(probes @ batch_of(page).vectors.T, firsts) > own[:, None] + 1e-4).sum(1)
    return ranks


def _service(workspace: Workspace, token: str, photos: Sequence[bytes]) -> Figures:
    """The first photos are also checked at full size and at 1,024 pixels, both with their candidates cached."""
    start, extra = time.perf_counter(), []
    with served(workspace, "/readyz") as (http, service):
        ready, http.headers["Authorization"] = time.perf_counter() - start, f"Bearer {token}"

        def wait(path: str, photo: bytes) -> float:
            start = time.perf_counter()
            claim = {"claim": f"sent at {start}", "customer": _CUSTOMER}
            http.post(path, data=claim, files={"photos": photo}).raise_for_status()
            return 1000 * (time.perf_counter() - start)

        for photo in photos[:_RESIZED]:
            Image.fromarray(decode(photo).pixels).save(small := io.BytesIO(), "JPEG", quality=90)
            wait("/v1/check", photo)
            extra.append(wait("/v1/check", photo) - wait("/v1/check", small.getvalue()))
        waits = [wait("/v1/claims", photo) for photo in photos]
        memory = service.memory_info().rss
    p50, p95 = np.percentile(waits, (50, 95)).tolist()
    times = {
        "ready_s": ready,
        "claim_p50_ms": p50,
        "claim_p95_ms": p95,
        "more_than_small_p50_ms": float(np.median(extra)),
    }
    return times | {"service_memory_mb": memory / 2**20}
