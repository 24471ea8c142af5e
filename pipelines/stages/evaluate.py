"""Stage 6: put the candidate and the champion through the one detector, on the same test sets."""

from pathlib import Path

from copydetect.detector import Detector
from copydetect.detector.loading import load_release
from copydetect.evaluation import Benchmark, figures, read_benchmark
from copydetect.evaluation.run import evaluate as evaluate_release
from copydetect.photos import decode
from copydetect.release import Release
from pipelines.datasets.dataset import TEST_SETS, Dataset, Label
from pipelines.datasets.registry import Registry
from pipelines.gating.assessment import Assessment, Performance
from pipelines.gating.checks import GateOutcome, decide
from pipelines.gating.distractors import with_distractors
from pipelines.gating.embedded import EmbeddingOnce
from pipelines.gating.lookalikes import with_lookalikes
from pipelines.presets import SIZES, Sizes
from pipelines.progress import Progress, counter, silent
from pipelines.references import Artifact, DatasetVersion, Request
from pipelines.tracking import code
from pipelines.tracking.runs import Run, fingerprint

EVALUATION = "evaluation"


def evaluate(
    run: Run, version: DatasetVersion, candidate: Artifact, request: Request, progress: Progress = silent
) -> Artifact:
    dataset, sizes = Registry(run.workspace).checkout(version.tag), SIZES[request.preset]
    sets = Benchmark.join(read_benchmark(dataset.folder / name) for name in TEST_SETS.values())
    benchmark, settings = with_distractors(sets, dataset, sizes.distractors), run.workspace.settings
    with Detector.open(run.workspace) as live, run.tracking.scratch() as folder, run.tracking.scratch() as vectors:
        release = EmbeddingOnce(load_release(settings, run.tracking.fetch(candidate)), vectors)
        turn = live.archive.releases.live()
        champion = EmbeddingOnce(live.release, vectors) if turn else None
        assessment = Assessment(
            candidate=_performance(run, release, dataset, benchmark, sizes, progress),
            champion=_performance(run, champion, dataset, benchmark, sizes, progress) if champion else None,
            dataset=version.tag,
            notes=tuple(Run(run.tracking, candidate.run).tag("fitting_notes").splitlines()),
            champion_version=turn.version if turn else "",
            references=len(benchmark.references),
        )
        if champion and decide(assessment, settings.gate)[0] == GateOutcome.PASSED:
            assessment = with_lookalikes(assessment, release, champion, dataset, sizes, settings, progress)
        assessment.save(folder)
        _draw_and_log(run, assessment, benchmark, folder)
        run.tracking.discard(run.id, EVALUATION)  # an earlier attempt's
        run.keep(folder, EVALUATION)
    summary = _in_brief(assessment.candidate)
    if assessment.champion:
        summary += f"; the champion: {_in_brief(assessment.champion)}"
    return Artifact(run.id, EVALUATION, fingerprint(release.id, champion and champion.id), summary)


def _performance(
    run: Run, release: Release, dataset: Dataset, benchmark: Benchmark, sizes: Sizes, progress: Progress
) -> Performance:
    detection = run.workspace.settings.detection
    advance = counter(progress, f"photos read by {release.id}", len(benchmark.references) + len(benchmark.queries))

    def measure(folder: Path) -> str:
        evaluation = evaluate_release(
            release, benchmark, timed=sizes.timed, threads=detection.threads, progress=advance
        )
        agreements = tuple(
            release.compare(decode(dataset.paths[pair.a]), decode(dataset.paths[pair.b])).verdict.flagged
            == (pair.label != Label.REJECTED)
            for pair in dataset.held_out_reviews()[: sizes.reviews]
        )
        share = release.card["flag_share"]
        Performance(release.id, release.encoder_id, share, evaluation, agreements, release.profile).save(folder)
        return ""

    key = fingerprint(
        dataset.hash, sizes.reviews, sizes.distractors, detection.estimator, detection.device, code.digest()
    )
    return Performance.load(run.tracking.fetch(run.once(f"answers/{release.id}", key, measure)))


def _draw_and_log(run: Run, assessment: Assessment, benchmark: Benchmark, folder: Path) -> None:
    sides = {"candidate": assessment.candidate, "champion": assessment.champion}
    evaluations = {name: side.evaluation for name, side in sides.items() if side}
    figures.draw_precision_recall(evaluations).save(folder / "precision-recall.png")
    for name, evaluation in evaluations.items():
        figures.draw_top_ten(evaluation, benchmark).save(folder / f"top-ten-{name}.jpg", quality=85)
        run.log(metrics={f"{name}.{figure}": value for figure, value in evaluation.metrics().items()})


def _in_brief(performance: Performance) -> str:
    found = performance.evaluation.figures()
    return f"µAP {found.micro_ap:.3f}, {found.caught:.0%} of copies and {found.accused:.1%} of honest photos flagged"
