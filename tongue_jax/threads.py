"""How many threads to run, and how they share a stream of work."""

import itertools
import os
import queue
import threading
from collections import deque
from collections.abc import Callable, Collection, Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any

# Beyond this, threads wait for the interpreter. A Dask cluster on the same machine has no such limit.
MAX_WORKERS = 4
# Items are large, so few may wait. Results are small, and pile up while the caller is busy.
WAITING_ITEMS, RESULTS_AHEAD = 2, 32


def cores() -> int:
    """Those that this process may use, which on a cluster's node are few of the machine's."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def worker_count() -> int:
    """A thread for each core, and a spare one for when another waits for the disk or the interpreter."""
    return min(cores() + 1, MAX_WORKERS)


def workers() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(worker_count())


def as_ended(futures: Collection[Future]) -> Iterator[Future]:
    """`as_completed`, but heeding Ctrl-C, which ends no untimed wait once polars has been imported."""
    ended: queue.SimpleQueue[Future] = queue.SimpleQueue()
    remaining = len(futures)
    for future in futures:
        future.add_done_callback(ended.put)
    while remaining:
        with suppress(queue.Empty):
            yield ended.get(timeout=0.1)
            remaining -= 1


def map_in_threads(function: Callable, items: Iterator, in_order: bool, quick: bool) -> Iterator:
    """`map`, with the results in order. With `in_order`, the calls are made in order too.

    One thread fetches all items. If the function is about as `quick` as that, this thread keeps a core to
    itself, and calls the function only while the others are behind.
    """
    helpers = 1 if in_order else max(min(cores() - quick, MAX_WORKERS - 1), 1)
    room = threading.Semaphore(helpers + WAITING_ITEMS)

    def fetch() -> Callable[[], Any] | None:
        if (item := next(items, None)) is None:
            return None
        if room.acquire(blocking=in_order or not quick):
            handed_on = pool.submit(function, item)
            handed_on.add_done_callback(lambda _: room.release())
            return handed_on.result
        result = function(item)
        return lambda: result

    fetcher, pool = ThreadPoolExecutor(1), ThreadPoolExecutor(helpers)
    pending: deque[Future] = deque(fetcher.submit(fetch) for _ in range(RESULTS_AHEAD))
    try:
        while result := pending.popleft().result():
            pending.append(fetcher.submit(fetch))
            yield result()
    finally:
        fetcher.shutdown(cancel_futures=True)
        pool.shutdown(cancel_futures=True)


def map_in_lanes(function: Callable, items: Iterator[tuple[int, Any]], lanes: int, ahead: int) -> Generator:
    """`function(lane, item)` for each pair, with the results in order, and at most `ahead` of them waiting.

    Each lane has a thread, which takes that lane's items in order.
    """
    pools = [ThreadPoolExecutor(1) for _ in range(lanes)]
    futures = (pools[lane].submit(function, lane, item) for lane, item in items)
    pending = deque(itertools.islice(futures, ahead))
    try:
        while pending:
            yield pending.popleft().result()
            pending.extend(itertools.islice(futures, 1))
    finally:
        for future in pending:
            future.cancel()
        for pool in pools:
            pool.shutdown()
