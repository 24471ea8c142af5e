"""How a long step tells where it is: in lines, of which Airflow keeps the latest and a command prints each."""

from collections.abc import Callable

Progress = Callable[[str], object]
_A_LINE = 50


def silent(line: str) -> None:
    """For a caller that doesn't listen."""


def counter(progress: Progress, what: str, total: int | None = None) -> Callable[[object], None]:
    """To be called with each thing that is done. A line is a write to Airflow's database, so most calls give none."""
    done = 0

    def advance(_: object) -> None:
        nonlocal done
        if not (done := done + 1) % _A_LINE:
            progress(f"{what}: {done:,}" + (f" of {total:,}" if total else ""))

    return advance
