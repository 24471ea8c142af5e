"""How much each preset spends on judging a candidate. What it spends on training is in `training.recipe`."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Sizes:
    """Caps: a smaller dataset gives what it has."""

    queries: int
    """In each of the three test sets."""
    references: int
    timed: int
    """Queries that are checked one at a time, for the latency."""
    reviews: int
    """Reviewed pairs that are judged again."""
    replay: int
    """Recent photos of the archive that are checked again."""
    distractors: int
    """The dataset's other photos that join the references."""
    lookalikes: int
    """Forms, and products, that are drawn for the second round."""


SIZES = {
    "quick": Sizes(queries=50, references=150, timed=6, reviews=100, replay=20, distractors=250, lookalikes=8),
    "cpu": Sizes(queries=400, references=1_000, timed=40, reviews=400, replay=100, distractors=10_000, lookalikes=40),
    "paper": Sizes(
        queries=2_000, references=20_000, timed=100, reviews=2_000, replay=1_000, distractors=100_000, lookalikes=200
    ),
    "smoke": Sizes(queries=16, references=20, timed=3, reviews=10, replay=4, distractors=4, lookalikes=1),
}


def listed_pairs(fit_queries: int) -> int:
    """How many pairs of each label a fit takes from a listing or the ignore list. It takes all that were reviewed."""
    return fit_queries // 4 + 40
