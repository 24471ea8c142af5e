"""Metrics, benchmarks and their comparison. It returns results and logs nothing.

`run` (which needs the detector) and `figures` (which needs matplotlib) are imported by name.
"""

from copydetect.evaluation.benchmark import Benchmark, Query
from copydetect.evaluation.bootstrap import Difference, Finding, paired_bootstrap
from copydetect.evaluation.metrics import micro_ap, precision_recall, recall_at_precision
from copydetect.evaluation.readers import read_benchmark
from copydetect.evaluation.results import Evaluation, Figures, Outcome, Prediction

__all__ = [
    "Benchmark",
    "Difference",
    "Evaluation",
    "Figures",
    "Finding",
    "Outcome",
    "Prediction",
    "Query",
    "micro_ap",
    "paired_bootstrap",
    "precision_recall",
    "read_benchmark",
    "recall_at_precision",
]
