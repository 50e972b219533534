"""Tracking many recordings, here or on a cluster. Each stands alone, so a run can resume anywhere."""

import functools
import threading
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import CancelledError
from contextlib import closing
from pathlib import Path
from typing import Any, Literal, NamedTuple

from tongue_jax.errors import InputError, require
from tongue_jax.io.files import DiskFull, require_file
from tongue_jax.io.recording import NothingToTrack
from tongue_jax.io.side_files import recording_name
from tongue_jax.threads import as_ended, workers
from tongue_jax.workflows.compilation import enable_compilation_cache, share_cores, share_gpu
from tongue_jax.workflows.jobs import run_jobs
from tongue_jax.workflows.layout import Job, plan
from tongue_jax.workflows.options import TrackOptions
from tongue_jax.workflows.outputs import Method, Report, current_results, write_results
from tongue_jax.workflows.records import results_of
from tongue_jax.workflows.summary import SUMMARY, write_summary
from tongue_jax.workflows.trackers import Model, model_origin, tracking_model


class Outcome(NamedTuple):
    """`report` is there for a recording that was tracked or is up to date, and `message` for any other."""

    source: Path
    status: Literal["tracked", "up to date", "skipped", "failed"]
    report: Report | None = None
    message: str = ""


def track_corpus(
    inputs: Sequence[Path | str] | Path | str,
    out: Path | str,
    model: Model | Path | str | None = None,
    *,
    overlay: bool = False,
    overwrite: bool = False,
    scheduler: str | None = None,
    progress: Callable | None = None,
    finished: Callable | None = None,
    **options: Any,
) -> list[Outcome]:
    """Track the recordings at or under `inputs`, but for those whose results in `out` are up to date.

    A bad recording does not stop the rest: look at each outcome's `status`. `scheduler` is the address of
    a Dask scheduler. `progress(done, total)` is told of recordings, in fractions, and `finished(outcome,
    total)` of each as it ends. The other arguments are those of `track_to_folder`.
    """
    out, chosen = Path(out), TrackOptions(**options)
    require(not out.is_file(), f"{out} is a file. Name a folder for the results.")
    jobs = plan([Path(inputs)] if isinstance(inputs, Path | str) else [Path(each) for each in inputs], out)
    for file in chosen.files().values():
        require_file(file)
    require(
        len(jobs) == 1 or not chosen.textgrid,
        "--textgrid is for one recording. For several, put each one's NAME.TextGrid beside it.",
    )
    method = Method(tracking_model(model), model_origin(model), chosen, overlay, overwrite)
    outcomes: dict[Job, Outcome] = {}
    shares: dict[Job, float] = {}

    def advance(job: Job, done: int, total: int) -> None:
        shares[job] = min(done / max(total, 1), 1.0)
        if progress:
            progress(len(outcomes) + sum(shares.copy().values()), len(jobs))

    ended = _here(jobs, method, advance) if scheduler is None else _on_cluster(jobs, method, model, scheduler)
    with closing(ended):
        for job, result in ended:
            if isinstance(result, DiskFull):
                raise result
            outcomes[job] = result if isinstance(result, Outcome) else _untracked(job, result)
            advance(job, 0, 1)
            del shares[job]
            if finished:
                finished(outcomes[job], len(jobs))
    if len(jobs) > 1 or (out / SUMMARY).with_suffix(".json").exists():
        write_summary(out, dict(map(_summary_row, outcomes.values())), overwrite)
    return [outcomes[job] for job in jobs]


def _track(job: Job, method: Method, progress: Callable | None = None) -> Outcome:
    if job.source.exists() and (report := current_results(job.source, job.folder, method)):
        return Outcome(job.source, "up to date", report)
    try:
        return Outcome(job.source, "tracked", write_results(job.source, job.folder, method, progress))
    except NothingToTrack as error:
        stale = results_of(recording_name(job.source), job.folder).record
        require(
            not stale.exists(), f"{error} Its results in {job.folder} are from an earlier run: remove them."
        )
        raise


def _here(jobs: list[Job], method: Method, advance: Callable) -> Generator[tuple[Job, Any], None, None]:
    """Threads share compiled code, and fill the cores that one recording's set-up leaves idle."""
    stopping = threading.Event()

    def track(job: Job) -> Outcome:
        def progress(done: int, total: int) -> None:
            if stopping.is_set():
                raise CancelledError
            advance(job, done, total)

        return _track(job, method, progress)

    pool = workers()
    try:
        futures = {pool.submit(track, job): job for job in jobs}
        for future in as_ended(futures):
            yield futures.pop(future), future.exception() or future.result()
    finally:
        stopping.set()
        pool.shutdown(cancel_futures=True)


def _on_cluster(
    jobs: list[Job], method: Method, model: Model | Path | str | None, scheduler: str
) -> Generator[tuple[Job, Any], None, None]:
    """Workers have working folders of their own, and each reads the model once."""
    if isinstance(model, Path | str) and Path(model).is_file():
        model = Path(model).absolute()
    shared = vars(method) | {"model": model, "options": method.options.absolute()}
    placed = {Job(job.source.absolute(), job.folder.absolute()): job for job in jobs}
    for job, result in run_jobs(functools.partial(_on_worker, shared), list(placed), scheduler=scheduler):
        yield (
            placed[job],
            result._replace(source=placed[job].source) if isinstance(result, Outcome) else result,
        )


def _on_worker(shared: dict[str, Any], job: Job) -> Outcome:
    enable_compilation_cache()
    share_cores()
    share_gpu()
    model = shared["model"]
    if not isinstance(model, Model):
        model = _loaded(model, shared["model_origin"].get("checksum"))
    fields: dict[str, Any] = shared | {"model": model}
    return _track(job, Method(**fields))


@functools.lru_cache(1)
def _loaded(model: Path | str | None, checksum: str | None) -> Model:
    require(
        model_origin(model).get("checksum") == checksum,
        f"A worker's copy of the model ({model or 'bundled'}) differs. Give the workers the same one.",
    )
    return tracking_model(model)


def _untracked(job: Job, error: BaseException) -> Outcome:
    if isinstance(error, InputError):
        message = str(error)
    elif isinstance(error, OSError):
        message = (
            f"{error.filename or job.source} could not be read ({error.strerror}). Check its permissions."
        )
    else:
        message = (
            f"{job.source} could not be tracked ({error!r}). Try it alone, with track_to_folder in Python."
        )
    return Outcome(job.source, "skipped" if isinstance(error, NothingToTrack) else "failed", None, message)


def _summary_row(outcome: Outcome) -> tuple[str, dict[str, str] | None]:
    row = {"recording": recording_name(outcome.source), "status": outcome.status, "notes": outcome.message}
    return str(outcome.source.resolve()), None if outcome.report else row
