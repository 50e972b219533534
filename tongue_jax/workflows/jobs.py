"""Running independent jobs: in this process, on local cores, or on a Dask cluster."""

import multiprocessing
import os
import signal
import threading
import traceback
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing.connection import Connection, wait
from typing import Any

from tongue_jax.errors import InputError
from tongue_jax.threads import as_ended

CONNECT_SECONDS = 10


def run_jobs(
    function: Callable[[Any], Any], jobs: Sequence[Any], *, scheduler: str | None = None, workers: int = 0
) -> Iterator[tuple[Any, Any]]:
    """Each job with its result, as they finish. The result of a job that raises is its exception.

    With `scheduler`, the address of a Dask scheduler, the jobs run on its workers, and those of a worker
    that dies run again elsewhere. Otherwise `workers` new processes share them; with none, this one does.
    """
    run = partial(attempt, function)
    if scheduler is not None:
        yield from _on_cluster(run, jobs, scheduler)
    elif workers and jobs:
        yield from _in_processes(run, jobs, min(workers, len(jobs)))
    else:
        yield from ((job, run(job)) for job in jobs)


def attempt(function: Callable[[Any], Any], job: Any) -> Any:
    """The result, or else the exception."""
    try:
        return function(job)
    except Exception as error:
        error.add_note(traceback.format_exc())  # a traceback does not travel between processes
        return error


def _in_processes(run: Callable, jobs: Sequence[Any], workers: int) -> Iterator[tuple[Any, Any]]:
    # JAX's threads do not survive a fork.
    context = multiprocessing.get_context("spawn")
    watched, held = context.Pipe(duplex=False)
    pool = ProcessPoolExecutor(workers, context, _end_with, (watched,))
    futures = {pool.submit(run, job): job for job in jobs}
    try:
        for future in as_ended(futures):
            yield futures.pop(future), future.exception() or future.result()
    finally:
        if futures:
            held.close()
        pool.shutdown(cancel_futures=True)


def _end_with(pipe: Connection) -> None:
    """Workers end at once when the program closes the pipe's other end, or is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def watch() -> None:
        wait([pipe])
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _on_cluster(run: Callable, jobs: Sequence[Any], scheduler: str) -> Iterator[tuple[Any, Any]]:
    try:
        import distributed
    except ImportError as error:
        raise InputError("A scheduler needs Dask. Run: pip install 'tongue-jax[cluster]'") from error
    try:
        client = distributed.Client(scheduler, timeout=CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {scheduler}. Give the address that `dask scheduler` prints."
        ) from error
    with client:
        futures = dict(zip(client.map(run, list(jobs), pure=False), jobs, strict=True))
        # Results are fetched as they finish, and one that is lost with its worker is computed again.
        for future in distributed.as_completed(futures):
            try:
                result = future.result()
            except distributed.KilledWorker as error:
                result = error
            yield futures.pop(future), result
