"""Preparing the archive for a candidate, shared among mapped tasks. Without them, later stages do it alone."""

import json

from copydetect import layout
from copydetect.detector import Detector
from copydetect.detector.loading import load_release
from pipelines.references import Artifact
from pipelines.reindexing import spare
from pipelines.tracking.runs import Run


def embed(run: Run, candidate: Artifact, shard: int, shards: int) -> str:
    release = load_release(run.workspace.settings, run.tracking.fetch(candidate))
    with Detector.open(run.workspace) as detector:
        spare(detector.archive, release.encoder_id)
        return f"{detector.embed(release, shard, shards):,} photos embedded"


def index(run: Run, candidate: Artifact, shard: int, shards: int) -> str:
    encoder = json.loads((run.tracking.fetch(candidate) / layout.ENCODER).read_bytes())["id"]  # without loading torch
    with Detector.open(run.workspace) as detector:
        return f"{detector.build_shards(encoder, shard, shards):,} index shards built"
