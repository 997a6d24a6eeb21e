"""An ordered, lazy map on threads, for work that releases the interpreter: decoding, parquet, downloads."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def thread_map(function: Callable[[T], R], items: Iterable[T], workers: int = min(CORES, 16)) -> Iterator[R]:
    """Unlike Executor.map, this runs only a little ahead of its consumer, so memory stays bounded."""
    pool = ThreadPoolExecutor(workers)
    pending: deque[Future[R]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > 2 * workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def single_threaded_algebra() -> AbstractContextManager[object]:
    """For code that makes many small BLAS calls. Their threads wait by spinning, so on a busy machine such code can
    take minutes where it needs a second. Libraries must be loaded before this is entered.
    """
    from threadpoolctl import threadpool_limits

    return threadpool_limits(1, user_api="blas")
