"""Timing rivals side by side."""

import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from rich.console import Console
from rich.table import Table


def race(*rivals: Callable[[], object], seconds: float = 3.0) -> list[float]:
    """The best time of each. They take turns, so that a busy moment slows all alike."""
    best, started, rounds = [float("inf")] * len(rivals), time.perf_counter(), 0
    while (spent := time.perf_counter() - started) < seconds or (rounds < 3 and spent < 3 * seconds):
        for index, rival in enumerate(rivals):
            begun = time.perf_counter()
            rival()
            best[index] = min(best[index], time.perf_counter() - begun)
        rounds += 1
    return best


def each_further(rivals: Sequence[Callable[[Path], object]], few: Path, many: Path, more: int) -> list[float]:
    """Seconds for each of the `more` items that `many` has over `few`, which leaves the start-up out."""
    best = race(*(partial(rival, job) for job in (many, few) for rival in rivals), seconds=40)
    return [(long - short) / more for long, short in zip(best, best[len(rivals) :])]


def python(*arguments: object, code: Path | None = None) -> tuple[float, float]:
    """The seconds and the peak GiB of a fresh Python process."""
    # A child's peak starts at its parent's size, so a small process in between does the measuring.
    measure = (
        "import resource, subprocess, sys, time; started = time.perf_counter();"
        "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
        "print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    command = [sys.executable, "-c", measure, sys.executable, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, cwd=code)
    if done.returncode:
        sys.exit(done.stderr)
    seconds, peak = map(float, done.stdout.split())
    return seconds, peak / (2**30 if sys.platform == "darwin" else 2**20)


def lle(*arguments: object, code: Path | None = None) -> tuple[float, float]:
    """`code` is a checkout to run instead of the installed one."""
    return python("-m", "lle", *arguments, code=code)


def show(title: str, header: list[str], rows: list[list[object]]) -> None:
    table = Table(*header, title=title, title_justify="left", box=None, pad_edge=False)
    for row in rows:
        table.add_row(*(f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in row))
    Console(width=130).print(table, "")
