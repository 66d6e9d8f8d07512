"""Timing and printing, for the benchmarks' Markdown tables."""

import os
import resource
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from statistics import median

os.environ["POLICYCORE_NO_CACHE"] = "1"  # a command is timed with its load, except in second_run.py


def seconds(work: Callable[[], object], repeats: int = 1) -> float:
    """The median of some runs."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return median(times)


def command_seconds(*arguments: object) -> tuple[float, str]:
    """The CPU time of the whole command, with its start."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    command = [sys.executable, "-m", "policycore", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    verify(done.returncode < 2, done.stderr)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before, done.stdout


def duration(seconds: float) -> str:
    for unit, scale in (("s", 1), ("ms", 1e3), ("µs", 1e6)):
        if (value := seconds * scale) >= 1 or unit == "µs":
            return f"{value:,.0f} {unit}" if value >= 100 else f"{value:.3g} {unit}"
    raise AssertionError


def print_table(titles: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"| {' | '.join(titles)} |\n|{'---|' * len(titles)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
    print()


def verify(is_right: bool, what: str) -> None:
    if not is_right:
        raise SystemExit(f"wrong answer: {what}")
