"""Pictures of an evaluation: precision-recall curves, and top-ten sheets like the paper's Figures 3 and 4."""

from collections.abc import Mapping

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from copydetect.evaluation.benchmark import Benchmark
from copydetect.evaluation.results import Evaluation, Outcome, Prediction
from copydetect.reports.sheets import Tile, draw_sheet

SOURCE, WRONGLY_FLAGGED = "#12a150", "#e61e5a"


def draw_precision_recall(evaluations: Mapping[str, Evaluation]) -> Image.Image:
    """One panel a track, and in it one curve for each named evaluation."""
    tracks = sorted({track for evaluation in evaluations.values() for track in evaluation.tracks}) or [""]
    figure = Figure((4.4 * len(tracks), 4.2), layout="constrained")
    for track, panel in zip(tracks, figure.subplots(1, len(tracks), squeeze=False)[0], strict=True):
        for name, evaluation in evaluations.items():
            part = evaluation.where(track=track)
            hits = np.cumsum(part.pool.right)
            recall, precision = hits / max(1, part.pool.sources.sum()), hits / np.arange(1, len(hits) + 1)
            label = f"{name}: µAP {part.figures().micro_ap:.2f}"
            panel.plot(np.r_[recall[:1] * 0, recall], np.r_[precision[:1], precision], label=_plain(label))
        panel.set(title=_plain(track), xlabel="recall", ylabel="precision", xlim=(0, 1.02), ylim=(0, 1.02))
        panel.grid(alpha=0.3)
        panel.legend(loc="lower left", fontsize="small")
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    return Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")


def _plain(text: str) -> str:
    return text.replace("$", r"\$")  # or matplotlib would read a formula


def draw_top_ten(evaluation: Evaluation, benchmark: Benchmark, rows: int = 8) -> Image.Image:
    """A query a row, then its candidates by score: the source in green, and a wrongly flagged one in red.

    As in the paper's Figure 4, the last quarter of the rows are the worst answers.
    """
    worst_first = sorted(evaluation.outcomes, key=_quality)
    worst = [outcome for outcome in worst_first[: rows // 4] if _quality(outcome) < 0]
    others = [outcome for outcome in evaluation.outcomes if outcome.sources and outcome not in worst]
    picked = np.sort(np.random.default_rng(0).permutation(len(others))[: rows - len(worst)])
    paths = {query.id: query.path for query in benchmark.queries}

    def row(outcome: Outcome) -> list[Tile]:
        kind = "query" if outcome.sources else "honest query"
        cells = [Tile(paths[outcome.query], f"{kind}: {', '.join(outcome.edits) or 'unedited'}")]
        for found in _ranked(outcome):
            border = SOURCE if found.right else WRONGLY_FLAGGED if found.flagged and found.right is False else None
            note = {True: ", source", False: "", None: ", not scored"}[found.right] + ", flagged" * found.flagged
            cells.append(Tile(benchmark.references[found.reference], f"{found.score:.2f}{note}", border))
        return cells

    return draw_sheet([row(outcome) for outcome in [*(others[n] for n in picked), *worst]], side=120)


def _ranked(outcome: Outcome) -> list[Prediction]:
    return sorted(outcome.predictions, key=lambda found: (-found.score, bool(found.right)))


def _quality(outcome: Outcome) -> int:
    """0 for a right answer, and lower for a source further down, a missing one, or a wrong flag."""
    scored = [found for found in _ranked(outcome) if found.right is not None]
    place = next((n for n, found in enumerate(scored) if found.right), 10 if outcome.sources else 0)
    return -place - 20 * any(found.flagged and not found.right for found in scored)
