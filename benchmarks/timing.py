"""What the benchmarks share: interleaved timing, and Markdown tables."""

import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any


def race(
    entrants: Mapping[str, Callable[[], Any]], rounds: int = 3, seconds: float = 0.5, cores: int = 1
) -> dict[str, float]:
    """Each entrant's best time in seconds, taking turns for at least `rounds` rounds and `seconds` in all.

    One core is timed by the processor time used, which other programs hardly disturb, and several by the clock.
    """
    clock = time.process_time if cores == 1 else time.perf_counter
    times: dict[str, list[float]] = {name: [] for name in entrants}
    while min(map(len, times.values())) < rounds or sum(map(sum, times.values())) < seconds:
        for name, run in entrants.items():
            start = clock()
            run()
            times[name].append(clock() - start)
    return {name: min(taken) for name, taken in times.items()}


def milliseconds(seconds: float | None) -> str:
    if seconds is None:
        return ""
    return f"{seconds * 1e3:,.0f}" if seconds >= 0.01 else f"{seconds * 1e3:.2g}"


def print_table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Print each row as soon as it is measured."""
    print_row(header)
    print("|" + "---|" * len(header))
    for row in rows:
        print_row(row)


def print_row(cells: Sequence[Any]) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
