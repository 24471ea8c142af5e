"""`copydetect evaluate`: a release's accuracy, as a whole and by retrieval alone."""

from argparse import Namespace
from dataclasses import replace
from typing import Any

from PIL import Image

from copydetect.cli.console import note, progress
from copydetect.evaluation import Benchmark, Evaluation
from copydetect.evaluation.run import evaluate, evaluate_retrieval
from copydetect.photos import list_photos
from pipelines.experiments.data import open_benchmark, open_release
from pipelines.experiments.growth import growth
from pipelines.experiments.output import Report, ResultTable

_DETECTOR = ("reused", "honest", "micro_ap", "recall_at_p80", "recall_at_p90", "caught", "accused", "misled")
_RETRIEVAL = ("reused", "honest", "recall_at_ten", "micro_ap", "recall_at_p90")


def command(arguments: Namespace) -> int:
    if arguments.figures:
        import matplotlib  # noqa: F401  # if it is missing, say so before the work
    workspace, release = open_release(arguments)
    with (
        open_benchmark(workspace, arguments) as (name, benchmark),
        list_photos(filter(None, [arguments.distractors])) as distractors,
    ):
        threads = workspace.settings.detection.threads
        if arguments.grow_to:
            table = growth(release, benchmark, distractors.entries, arguments.grow_to, threads)
            Report({"release": release.id, "data": name}, [table], {}).show(arguments)
            return 0
        more = {f"distractor {n}": entry.source for n, entry in enumerate(distractors.entries)}
        benchmark = replace(benchmark, references={**benchmark.references, **more})  # type: ignore[dict-item]
        with progress(total=len(benchmark.references) + len(benchmark.queries), label="Evaluating") as bar:
            measure = evaluate_retrieval if arguments.retrieval_only else evaluate
            evaluation = measure(release, benchmark, threads=threads, progress=bar.update)
        pictures = _pictures(evaluation, benchmark, arguments.retrieval_only) if arguments.figures else {}
    about = {"release": release.id, "data": name, "references": len(benchmark.references)}
    Report(about, _tables(evaluation, arguments), pictures).show(arguments)
    for line in evaluation.unreadable:
        note(f"Unreadable: {line}")
    return 1 if evaluation.unreadable else 0


def _tables(evaluation: Evaluation, arguments: Namespace) -> list[ResultTable]:
    def rows(answers: Evaluation, by: str, columns: tuple[str, ...]) -> list[dict[str, Any]]:
        parts = {name: answers.where(**{by: name}).figures() for name in getattr(answers, f"{by}s")}
        return [{by: name} | {column: getattr(found, column) for column in columns} for name, found in parts.items()]

    tables = [ResultTable("retrieval", "Retrieval alone", rows(evaluation.retrieval(), "track", _RETRIEVAL))]
    if not arguments.retrieval_only:
        tables.insert(0, ResultTable("detector", "The whole detector", rows(evaluation, "track", _DETECTOR)))
    if arguments.edits:
        columns = ("reused", "honest", "recall_at_ten", *(() if arguments.retrieval_only else ("caught", "accused")))
        tables.append(ResultTable("edits", "By edit", rows(evaluation, "edit", columns)))
    return tables


def _pictures(evaluation: Evaluation, benchmark: Benchmark, retrieval_only: bool) -> dict[str, Image.Image]:
    from copydetect.evaluation.figures import draw_precision_recall, draw_top_ten

    curves = (
        {"retrieval": evaluation} if retrieval_only else {"detector": evaluation, "retrieval": evaluation.retrieval()}
    )
    pictures = {"precision-recall.png": draw_precision_recall(curves)}
    for track in evaluation.tracks:
        name = "".join(letter if letter.isalnum() else "-" for letter in track)
        pictures[f"top-ten-{name}.png"] = draw_top_ten(evaluation.where(track=track), benchmark)
    return pictures
