"""Working ahead on threads, in order and in bounded memory."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from lle.base.errors import LleError

Item = TypeVar("Item")
Result = TypeVar("Result")

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
PICTURES_AT_ONCE = min(max(2, CORES), 16)  # each with its result, and a tile's working memory


def map_ahead(
    function: Callable[[Item], Result], items: Iterable[Item], workers: int = CORES, spare: int = 1
) -> Generator[Result, None, None]:
    """Like `map`, on threads. Unlike `Executor.map`, it holds at most `workers + spare` results."""
    pool = ThreadPoolExecutor(workers)
    pending: deque[Future[Result]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) >= workers + spare:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def ranks(local: bool = False) -> tuple[int, int]:
    """This process's rank and the number of processes under `torchrun`. `local` counts on this machine only.

    Other tools leave RANK behind in a shell; only the launcher sets its run's ID, which torch itself goes by.
    """
    if "TORCHELASTIC_RUN_ID" not in os.environ:
        return 0, 1
    names = [f"{'LOCAL_' * local}{name}" for name in ("RANK", "WORLD_SIZE")]
    rank, count = (os.environ.get(name, "") for name in names)
    if not (rank.isdecimal() and count.isdecimal() and int(rank) < int(count)):
        raise LleError(f"TORCHELASTIC_RUN_ID is set as by torchrun, but {' and '.join(names)} are not; unset it")
    return int(rank), int(count)
