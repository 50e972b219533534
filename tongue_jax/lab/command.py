"""The command line of every experiment's script."""

import argparse
import math
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

import polars as pl
from rich.progress import MofNCompleteColumn, Progress

from tongue_jax.errors import InputError, require
from tongue_jax.lab.cells import MAX_CELLS, Study, compute, shown
from tongue_jax.lab.experiment import FOLDS, Experiment
from tongue_jax.lab.saving import save
from tongue_jax.threads import cores
from tongue_jax.workflows.jobs import attempt

PUBLISHED, RUNS = "results", Path("runs")
SETTINGS_HELP = "Several values of any setting make a sweep, which is scored on validation folds."


def common_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, allow_abbrev=False)
    parser.add_argument("--out", type=Path, help="the folder in which each experiment gets a folder")
    parser.add_argument("--quick", action="store_true", help="a few cells, on simulated data alone")
    parser.add_argument("--workers", type=int, default=cores(), help="local processes; 0 for this one alone")
    parser.add_argument("--scheduler", help="the address of a Dask scheduler, whose workers then do the work")
    return parser


@contextmanager
def plain_exits() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        sys.exit(f"Error: {error}")
    except KeyboardInterrupt:
        sys.exit("Stopped. Run the same command again to go on from the finished cells.")


@plain_exits()
def main(experiment: Experiment, arguments: Sequence[str] | None = None) -> None:
    """Run the published cells, with any settings changed; or sweep those that have several values."""
    parser = common_parser(experiment.measure.__globals__.get("__doc__"))
    parser.add_argument("--on", choices=("validation", "test"), help="the data to score on, if not the usual")
    group = parser.add_argument_group("settings", SETTINGS_HELP)
    for name, default in experiment.defaults.items():
        text = f"default: {default}".replace("%", "%%") if default is not None else None
        group.add_argument(
            f"--{name.replace('_', '-')}", nargs="+", metavar="X", dest=f"set_{name}", help=text
        )
    options = parser.parse_args(arguments)
    given = {name: getattr(options, f"set_{name}") for name in experiment.defaults}
    changes = {
        name: [_value(name, text, experiment.types[name]) for text in texts]
        for name, texts in given.items()
        if texts
    }
    swept = [name for name, values in changes.items() if len(values) > 1]
    sweep = options.on == "validation" or (bool(swept) and options.on != "test")
    study = study_of(experiment, changes, quick=options.quick, sweep=sweep)
    parts = [name if name in swept else f"{name}={shown(each[0])}" for name, each in changes.items()]
    name = re.sub(r"[^\w.,=-]+", "_", "-".join([experiment.name, *["sweep"] * sweep, *parts]))[:200]
    out = output_folder(experiment.script, options, published=not (changes or sweep))
    run_studies({name: study}, out, options, sweep=sweep or bool(swept))


def _value(name: str, text: str, kind: Any) -> Any:
    """Text as the first of a setting's types that it fits."""
    kinds = get_args(kind) if get_origin(kind) in (Union, UnionType) else (kind,)
    words: dict[str, Any] = {
        word.lower(): word for each in kinds if get_origin(each) is Literal for word in get_args(each)
    }
    words |= {"true": True, "false": False} if bool in kinds else {}
    words |= {"none": None} if NoneType in kinds else {}
    if text.lower() in words:
        return words[text.lower()]
    for number in (int, float):
        with suppress(ValueError):
            if number in kinds and math.isfinite(number(text)):
                return number(text)
    numbers = ["numbers with decimal points"] if float in kinds else ["whole numbers"] * (int in kinds)
    wanted = " or ".join([*numbers, *words])
    require(
        str in kinds and not (numbers and re.fullmatch(r"[-\d,.]+", text)),
        f"--{name.replace('_', '-')} is {text!r}. Give {wanted}, with spaces between several.",
    )
    return text


def study_of(experiment: Experiment, changes: dict[str, list], *, quick: bool, sweep: bool = False) -> Study:
    """A sweep changes the defaults; anything else changes the published cells."""
    require(
        not quick or experiment.quick is not None, f"{experiment.name} needs real data, so it has no --quick."
    )
    require(
        math.prod(map(len, changes.values())) <= MAX_CELLS, f"That is over the limit of {MAX_CELLS:,} cells."
    )
    grid = ({},) if sweep else experiment.quick if quick else experiment.grid
    folds = tuple(range(FOLDS)) if (sweep and experiment.has_folds) or experiment.tuning else (None,)
    return Study(
        experiment, experiment.cells(grid or (), changes), folds[: 1 if quick and not sweep else None], quick
    )


def output_folder(script: Path, options: argparse.Namespace, *, published: bool) -> Path:
    """The published results are replaced only by the published cells, or when their folder is named."""
    results = script.parents[1] / PUBLISHED
    if options.out is None:
        in_project = published and not options.quick and (results / "README.md").is_file()
        return (
            results
            if in_project and script.parent.name == "experiments"
            else RUNS / ("quick" * options.quick)
        )
    require(
        not (
            options.quick
            and options.out.resolve().is_relative_to(results)
            and (results / "README.md").is_file()
        ),
        f"--quick never writes to {results}, which holds the published results. Choose another --out.",
    )
    return options.out


def run_studies(
    studies: dict[str, Study], out: Path, options: argparse.Namespace, *, sweep: bool = False
) -> None:
    """Save each study under its name as it is finished. One that fails does not stop the others."""
    require(options.workers >= 0, f"--workers is {options.workers}. Give 0 or more.")
    require(not out.is_file(), f"{out} is a file. Name a folder for the results.")
    names, failed = {id(study): name for name, study in studies.items()}, []
    with Progress(*Progress.get_default_columns(), MofNCompleteColumn(), transient=True) as bar:
        task = bar.add_task("Cells", total=None)

        def progress(done: int, total: int) -> None:
            if bar.tasks[0].total is None:
                print(f"Cells: {total} in all, {done} finished already", flush=True)
            bar.update(task, completed=done, total=total)

        where = {"workers": options.workers, "scheduler": options.scheduler, "progress": progress}
        for study, table in compute(list(studies.values()), out / ".cells", **where):
            name = names[id(study)]
            summary = (
                table
                if isinstance(table, Exception)
                else attempt(partial(save, study, table, sweep=sweep), out / name)
            )
            if isinstance(summary, Exception):
                failed.append(name)
                traced = "".join(getattr(summary, "__notes__", [repr(summary)]))
                print(
                    f"Error in {name}: {summary if isinstance(summary, InputError) else traced}",
                    file=sys.stderr,
                )
                continue
            if len(studies) == 1:
                plain: dict[str, Any] = {"tbl_hide_column_data_types": True, "tbl_hide_dataframe_shape": True}
                with pl.Config(tbl_rows=60, tbl_cols=9, tbl_width_chars=120, **plain):
                    print(summary.select(summary.columns[:9]))
            print(f"Wrote {out / name}", flush=True)
    require(not failed, f"{', '.join(failed)} failed, as said above. The cells that were finished are kept.")
