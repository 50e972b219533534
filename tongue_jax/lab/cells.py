"""Computing cells, on local cores or a cluster, and keeping each finished one."""

import functools
import itertools
import json
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from tongue_jax.errors import require
from tongue_jax.io.files import whole_file
from tongue_jax.lab.datasets import data_folder, public_data
from tongue_jax.lab.experiment import Data, Experiment, load_experiment
from tongue_jax.lab.fingerprints import code_fingerprint, digest, files_fingerprint, names_file
from tongue_jax.workflows.compilation import enable_compilation_cache, share_gpu
from tongue_jax.workflows.jobs import run_jobs

MAX_CELLS = 100_000
# Cells that are vmapped together are also lost together in an interruption.
CELLS_AT_ONCE = 12


@dataclass(frozen=True)
class Study:
    """Cells of one experiment, each scored on each of `folds`. The fold None is the test data."""

    experiment: Experiment
    cells: list[dict[str, Any]]
    folds: tuple[int | None, ...]
    simulated: bool


class Job(NamedTuple):
    script: Path
    code: str
    data: Data
    cells: list[dict[str, Any]]
    files: list[Path]


def compute(
    studies: Sequence[Study],
    store: Path,
    *,
    workers: int,
    scheduler: str | None = None,
    progress: Callable | None = None,
) -> Iterator[tuple[Study, pl.DataFrame | Exception]]:
    """Each study's table as it is finished, or the first fault in its cells.

    Finished cells are kept in the folder `store`. `progress(done, total)` is told of cells.
    """
    public_data(
        *sorted({name for study in studies if not study.simulated for name in study.experiment.needs})
    )
    plans = [_places(study, store) for study in studies]
    jobs = [_jobs(study, *plan) for study, plan in zip(studies, plans, strict=True)]
    owner = {job.files[0]: number for number, own in enumerate(jobs) for job in own}
    waiting, faults = [len(own) for own in jobs], dict[int, Exception]()
    total = sum(len(places) for _, places in plans)
    done = total - sum(len(job.cells) for own in jobs for job in own)
    if progress:
        progress(done, total)
    yield from (
        (study, _table(plan[1])) for study, plan, own in zip(studies, plans, jobs, strict=True) if not own
    )

    timed = [job for study, own in zip(studies, jobs, strict=True) if study.experiment.timed for job in own]
    shared = [
        job for study, own in zip(studies, jobs, strict=True) if not study.experiment.timed for job in own
    ]
    alone = (finished for job in timed for finished in run_jobs(_run, [job], workers=min(workers, 1)))
    for job, result in itertools.chain(run_jobs(_run, shared, workers=workers, scheduler=scheduler), alone):
        number = owner[job.files[0]]
        if isinstance(result, Exception):
            faults.setdefault(number, result)
        else:
            for file, rows in zip(job.files, result, strict=True):
                with whole_file(file) as draft:
                    draft.write_text(rows, "utf-8")
        waiting[number] -= 1
        done += len(job.cells)
        if progress:
            progress(done, total)
        if not waiting[number]:
            yield studies[number], faults.get(number) or _table(plans[number][1])


def _places(study: Study, store: Path) -> tuple[str, list[tuple[Data, dict[str, Any], Path]]]:
    """The code's fingerprint, and each cell on each fold with the file for its rows."""
    experiment, folder = study.experiment, None if study.simulated else data_folder()
    code, of_files = code_fingerprint(experiment.script), functools.cache(files_fingerprint)
    inputs = [of_files(folder / name) for name in experiment.needs] if folder else None
    places = []
    for cell, fold in itertools.product(study.cells, study.folds):
        named = [of_files(Path(value)) for value in cell.values() if names_file(value)]
        file = store / experiment.name / f"{digest(code, inputs, fold, cell, named)}.json"
        places.append((Data(folder, fold), cell, file))
    return code, places


def _jobs(study: Study, code: str, places: list[tuple[Data, dict[str, Any], Path]]) -> list[Job]:
    experiment, groups = study.experiment, dict[str, list]()
    for data, cell, file in places:
        if experiment.timed or _stored(file) is None:
            fixed = {name: value for name, value in cell.items() if name not in experiment.vmapped}
            # A worker on a cluster has a working folder of its own.
            whole = {name: str(Path(v).absolute()) if names_file(v) else v for name, v in cell.items()}
            groups.setdefault(repr((data, fixed)), []).append((data, whole, file))
    batches = [
        group[at : at + CELLS_AT_ONCE]
        for group in groups.values()
        for at in range(0, len(group), CELLS_AT_ONCE)
    ]
    return [
        Job(
            experiment.script, code, batch[0][0], [cell for _, cell, _ in batch], [file for *_, file in batch]
        )
        for batch in batches
    ]


def _run(job: Job) -> list[str]:
    """Each cell's rows, as JSON."""
    require(
        job.script.is_file() and code_fingerprint(job.script) == job.code,
        f"A worker has other code or libraries than {job.script} was started with, or cannot see that file. "
        "Run it again; on a cluster, first restart the workers in the same environment, on a shared disk.",
    )
    if str(job.script.parent) not in sys.path:
        sys.path.append(str(job.script.parent))
    experiment = load_experiment(job.script, job.code)
    enable_compilation_cache()
    share_gpu()
    # One thread a cell fills the cores best, and gives the same sums on any number of them.
    if not experiment.timed:
        os.environ.setdefault("PJRT_NPROC", "1")
    lists = {name: [cell[name] for cell in job.cells] for name in experiment.vmapped}
    with threadpool_limits(None if experiment.timed else 1):
        found = experiment.measure(job.data, **(job.cells[0] | lists))
        results = [
            list(rows) if isinstance(rows, Iterable) else [rows] for rows in (found if lists else [found])
        ]
    require(
        len(results) == len(job.cells) and all(isinstance(row, dict) for rows in results for row in rows),
        f"{experiment.name} must return a list of rows{' for each vmapped cell' * bool(lists)}, such as "
        f"[{{{experiment.score!r}: 1.5}}].",
    )
    return [json.dumps(rows, default=lambda value: np.asarray(value).item()) for rows in results]


def _stored(file: Path) -> list[dict[str, Any]] | None:
    with suppress(OSError, ValueError):
        return json.loads(file.read_bytes())
    return None


def shown(value: Any) -> Any:
    """A setting as tables and records give it: without this machine's folders, but telling files apart."""
    if not (names_file(value) and Path(value).is_absolute()):
        return value
    return Path(value).name + (f" {files_fingerprint(Path(value))[:6]}" if Path(value).is_file() else "")


def _table(places: list[tuple[Data, dict[str, Any], Path]]) -> pl.DataFrame:
    """A row for each row of each cell, led by the cell's settings."""
    rows = []
    for data, cell, file in places:
        settings = {name: shown(value) for name, value in cell.items()} | {"fold": data.fold}
        rows += [settings | row for row in _stored(file) or ()]
    table = pl.DataFrame(rows, infer_schema_length=None, strict=False).fill_nan(None)
    return table.select(column for column in table if column.null_count() < len(table))
