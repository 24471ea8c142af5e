"""Whether a shop gets better: retraining on half of its photos mends misses on the other half, and forgets nothing."""

from argparse import Namespace
from collections.abc import Sequence

from copydetect.detector.loading import load_release
from copydetect.evaluation import read_benchmark
from copydetect.evaluation.metrics import share
from copydetect.photos import Entry
from copydetect.release import STARTER
from pipelines.drills import throwaway
from pipelines.experiments.output import Report, ResultTable
from pipelines.references import Artifact
from pipelines.stages.fit_mde import RELEASE


def drill(entries: Sequence[Entry], arguments: Namespace) -> Report:
    """The candidate is measured whether it passed or not."""
    own, other = throwaway.shared_out(entries, 2)
    benchmarks = {path.name: read_benchmark(path) for path in arguments.benchmarks}
    workspace = throwaway.begin(arguments.work, own)
    run = throwaway.retrain(workspace, arguments.preset)
    folders = STARTER, run.tracking.fetch(Artifact(run.id, RELEASE))
    releases = [load_release(workspace.settings, folder) for folder in folders]

    sides = throwaway.answers(workspace, releases, throwaway.hard_edits(other, arguments))
    # The starter's own rate, where that is higher: real photos hold repeats, which no threshold can clear.
    rate = max(float(sides[0].figures().accused), releases[0].card["flag_share"])
    before, after = (side.recall_at_flag_rate(rate) for side in sides)
    mended = {"flag_rate": rate, "starter": before, "candidate": after, "mended": share(after - before, 1 - before)}

    tracks = []
    for name, benchmark in benchmarks.items():
        sides = throwaway.answers(workspace, releases, benchmark.sample(arguments.queries, arguments.references))
        for track in sides[0].tracks:
            old, new = (side.where(track=track).figures() for side in sides)
            changes = {
                f"{one}_change": getattr(new, one) - getattr(old, one) for one in ("caught", "accused", "micro_ap")
            }
            tracks.append({"track": f"{name} {track}", "starter": old.caught, "candidate": new.caught, **changes})
    tables = [ResultTable("other_half", "Hard edits caught on the other half", [{"edits": "difficult", **mended}])]
    tables += [ResultTable("benchmarks", "Caught on the benchmarks", tracks)] * bool(tracks)
    about = {"photos": len(own), "preset": arguments.preset, "gate": run.tag("gate")}
    return Report(about | {"starter": releases[0].id, "candidate": releases[1].id}, tables)
