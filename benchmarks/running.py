"""Running lle's commands, several at a time."""

import os
import subprocess
import sys
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor

from lle.base.parallel import CORES


def run_all(commands: Iterable[Sequence[object]], at_once: int) -> None:
    threads = {"OMP_NUM_THREADS": str(max(1, CORES // at_once))}

    def run(arguments: Sequence[object]) -> None:
        subprocess.run([sys.executable, "-m", "lle", *map(str, arguments)], check=True, env=threads | os.environ)

    with ThreadPoolExecutor(at_once) as pool:
        list(pool.map(run, commands))
