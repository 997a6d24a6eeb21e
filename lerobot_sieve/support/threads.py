"""Use the cores: a map on threads for work that releases the interpreter, and a limit on the threads of BLAS."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def _usable_cores() -> int:
    """On Linux a container or a job may be allowed fewer than the machine has."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


CORES = _usable_cores()
# Neither is tuned. Together they bound how many results wait in memory.
MOST_WORKERS = 16
ITEMS_AHEAD_PER_WORKER = 2


def thread_map(
    function: Callable[[Item], Result], items: Iterable[Item], workers: int = min(CORES, MOST_WORKERS)
) -> Iterator[Result]:
    """The results, in order. Unlike Executor.map, this runs only a little ahead of its consumer."""
    pool = ThreadPoolExecutor(workers)
    pending: deque[Future[Result]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > ITEMS_AHEAD_PER_WORKER * workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def single_threaded_algebra() -> AbstractContextManager[object]:
    """For code that makes many small BLAS calls. Libraries must be loaded before this is entered.

    The threads of BLAS wait by spinning, so on a busy machine such code can take minutes where it needs a second.
    """
    from threadpoolctl import threadpool_limits

    return threadpool_limits(1, user_api="blas")
