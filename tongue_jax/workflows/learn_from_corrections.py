"""Adapting the tracker to corrected frames, and tracking again as before."""

import functools
import itertools
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tongue_jax.errors import InputError, require
from tongue_jax.io.corrections import FOLDER, CorrectionFiles, read_corrections
from tongue_jax.io.files import whole_file
from tongue_jax.io.labels import LabelledFrames
from tongue_jax.io.model_file import model_provenance, save_model
from tongue_jax.pretrained import TRACKER
from tongue_jax.workflows.adapt_network import adapt
from tongue_jax.workflows.corrections import annotations_of
from tongue_jax.workflows.labels import read_labels
from tongue_jax.workflows.outputs import track_to_folder
from tongue_jax.workflows.records import RECORD_SUFFIX, edited_outputs, file_names
from tongue_jax.workflows.scene import survey
from tongue_jax.workflows.summary import SUMMARY, write_summary
from tongue_jax.workflows.tracked import read_record, tracked_source


class Learned(NamedTuple):
    model: Path
    frames: int
    recordings: int

    def __str__(self) -> str:
        frames = f"{self.frames} frame{'s' * (self.frames != 1)}"
        recordings = f"{self.recordings} recording{'s' * (self.recordings != 1)}"
        return f"Learned from {frames}, and tracked {recordings} again. The model is {self.model}."


def learn_from_corrections(
    tables: Sequence[Path | str] | Path | str,
    *,
    steps: int = 250,
    progress: Callable = lambda stage, done, total: None,
) -> Learned:
    """Adapt to the corrections of these tables of results, and track their recordings again.

    The model gets a new file among the first table's corrections. Results that were edited by hand are
    never replaced: they stop the run before it starts.
    """
    paths = [Path(table) for table in ([tables] if isinstance(tables, Path | str) else tables)]
    sources = [tracked_source(table) for table in paths]
    for table in paths:
        _require_unedited(table)
    labels = {table: _labels(table, source) for table, source in zip(paths, sources, strict=True)}
    sets = [each for each in labels.values() if each is not None]
    require(sets, "No checked frame shows a tongue. Accept or correct about ten varied frames first.")
    base = _base_model(paths[0])
    progress("Reading the checked frames", 0, 1)
    adapted = adapt(sets, base, steps=steps, progress=functools.partial(progress, "Adapting"))

    names = (paths[0].parent / FOLDER / f"adapted-{number}.model" for number in itertools.count(1))
    model, frames = next(name.absolute() for name in names if not name.exists()), sum(map(len, sets))
    provenance = {
        "method": "adapt",
        "steps": steps,
        "frames": frames,
        "labels": [f"{FOLDER}/{table.name}" for table, each in labels.items() if each is not None],
        "adapted_from": model_provenance(base or TRACKER),
        "started_from": base and _kept_copy(base, model.parent).name,
    }
    save_model(adapted, model, provenance)
    for number, (table, source) in enumerate(zip(paths, sources, strict=True), 1):
        record = read_record(table)
        _require_unedited(table)
        track_to_folder(
            source,
            table.parent,
            model,
            overlay=file_names(table.stem)["overlay"] in record["files"],
            # Otherwise the results of a recording that has moved would count as another's.
            overwrite=source != Path(record["source"]),
            progress=functools.partial(progress, f"Tracking {table.stem} ({number} of {len(paths)})"),
            **record["options"],
        )
    for folder in model.parents:
        if (folder / SUMMARY).exists():
            with suppress(InputError):  # one that was edited stays
                write_summary(folder, {}, overwrite=False)
            break
    return Learned(model, frames, len(paths))


def _require_unedited(table: Path) -> None:
    edited = edited_outputs(table.with_name(table.stem + RECORD_SUFFIX))
    require(
        not edited,
        f"{', '.join(map(str, edited))} was changed after tracking, and would be replaced. Move it elsewhere "
        "and run `tongue-jax track` again first. The corrections stay.",
    )


def _labels(table: Path, source: Path) -> LabelledFrames | None:
    annotations_of(table)  # refuses corrections of another recording
    file = CorrectionFiles.of(table).contours
    if not any(np.sum(each.visible) > 1 for each in read_corrections(file).values()):
        return None
    labels, record = read_labels(file, source), read_record(table)
    if record["options"].get("fan") or record["options"].get("region"):
        # The fan could not be found without help then, and would not be now.
        labels.recording.fan = survey(labels.recording, record["fan"]).fan
    return labels


def _base_model(table: Path) -> Path | None:
    """The model that tracked the table, or the one that it was adapted from here. None is the bundled one.

    Starting afresh keeps a correction that was taken back from living on in the model.
    """
    used: dict[str, Any] = read_record(table)["model"]
    file = used["file"]
    if "started_from" in used and _is_own(table, used):
        file = used["started_from"] and str(table.parent / FOLDER / used["started_from"])
    if file in (None, "bundled"):
        return None
    require(
        Path(file).is_file(),
        f"{table} was tracked with the model {file!r}, which is no file that can be found from here. "
        "Track it again with a network's file, or with the bundled model.",
    )
    return Path(file)


def _is_own(table: Path, used: dict[str, Any]) -> bool:
    """Whether the model was adapted in this folder, and not brought from another."""
    own = table.parent / FOLDER / Path(used["file"]).name
    return own.is_file() and model_provenance(own)["checksum"] == used["checksum"]


def _kept_copy(model: Path, folder: Path) -> Path:
    """So that the next run finds it, and the adapted model need name no folder of the user's."""
    copy = folder / f"start-{model_provenance(model)['checksum'][:8]}.model"
    if not copy.exists():
        with whole_file(copy) as draft:
            draft.write_bytes(model.read_bytes())
    return copy
