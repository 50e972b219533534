"""Tracking one recording into a folder: tables, a picture for checking, and a record of their origin."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tongue_jax.errors import require
from tongue_jax.io.files import refuse_existing
from tongue_jax.io.recording import Recording
from tongue_jax.io.recordings import open_recording
from tongue_jax.io.side_files import recording_name
from tongue_jax.io.table import write_rows
from tongue_jax.tracking.network.model import NetworkModel
from tongue_jax.workflows.annotation import Annotation, annotate
from tongue_jax.workflows.checking import CheckPicture, overlay_video
from tongue_jax.workflows.options import TrackOptions
from tongue_jax.workflows.records import file_names, origin, results_of, same_origin
from tongue_jax.workflows.scene import fan_as_text
from tongue_jax.workflows.setup import Setup
from tongue_jax.workflows.streaming import stream
from tongue_jax.workflows.trackers import Model, model_origin, tracking_model


class Report(NamedTuple):
    """What was written for one recording. `record` is the content of its `.record.json`."""

    table: Path
    picture: Path
    record: dict[str, Any]


@dataclass(frozen=True)
class Method:
    """All that the recordings of one run share. `model_origin` is what their records say of the model."""

    model: Model
    model_origin: dict[str, Any]
    options: TrackOptions
    overlay: bool
    overwrite: bool

    def files(self, name: str) -> dict[str, str]:
        wanted = {"landmarks": isinstance(self.model, NetworkModel), "overlay": self.overlay}
        return {kind: file for kind, file in file_names(name).items() if wanted.get(kind, True)}


def track_to_folder(
    source: Path | str,
    out: Path | str,
    model: Model | Path | str | None = None,
    *,
    overlay: bool = False,
    overwrite: bool = False,
    progress: Callable | None = None,
    **options: Any,
) -> Report:
    """Track one recording of any length, and write its files whole or not at all.

    Earlier results of the same recording are replaced unless they were edited; any other file is replaced
    only with `overwrite`. `progress(done, total)` is told of frames. `options` are those of `TrackOptions`.
    """
    chosen = TrackOptions(**options)
    method = Method(tracking_model(model), model_origin(model), chosen, overlay, overwrite)
    return write_results(Path(source), Path(out), method, progress)


def current_results(source: Path, out: Path, method: Method) -> Report | None:
    """The results in `out`, if tracking again would give the same files."""
    name = recording_name(source)
    results, files = results_of(name, out), method.files(name)
    results.clear_up()
    record = results.read()
    if set(record.get("files", ())) != set(files.values()):
        return None
    if (
        same_origin(record, origin(source, method.model_origin, method.options, record))
        and results.is_complete()
    ):
        return Report(out / files["table"], out / files["picture"], record)
    return None


def write_results(source: Path, out: Path, method: Method, progress: Callable | None = None) -> Report:
    recording = open_recording(source)
    require(not out.is_file(), f"{out} is a file. Name a folder for the results.")
    require(out.resolve() != source.resolve(), f"{out} holds the images. Choose another folder.")
    results, files = results_of(recording.name, out), method.files(recording.name)
    results.clear_up()
    earlier = results.read()
    # Taken before reading, so that a file which changes meanwhile is not recorded as done.
    record = origin(source, method.model_origin, method.options, earlier)
    annotation = annotate(recording, method.options)
    ours = {results.record, *results.unchanged()} if earlier.get("source") == record["source"] else set()
    for path in (*(out / file for file in files.values()), results.record):
        require(
            method.overwrite or not ours or path in ours or not path.is_file(),
            f"{path} was edited, or is not what track wrote. Move it elsewhere, or pass --overwrite.",
        )
        refuse_existing(path, method.overwrite or path in ours)
    with results.writing(list(files.values()), record) as drafts, recording.held():
        record |= _write(
            recording, annotation, method, {kind: drafts[file] for kind, file in files.items()}, progress
        )
    return Report(out / files["table"], out / files["picture"], record)


def _write(
    recording: Recording,
    annotation: Annotation,
    method: Method,
    drafts: dict[str, Path],
    progress: Callable | None,
) -> dict[str, Any]:
    options, picture = method.options, CheckPicture(recording, annotation.chosen)
    sources: list[tuple[Setup, bool]] = []
    with ExitStack() as stack:
        tables = {
            kind: stack.enter_context(drafts[kind].open("wb")) for kind in {"table", "landmarks"} & {*drafts}
        }
        if "overlay" in drafts:
            overlay = overlay_video(drafts["overlay"], recording, annotation.chosen, options.frame_rate)
            add_overlay = stack.enter_context(overlay)
        parts = stream(recording, method.model, options, annotation, picture.keep_if_shown, progress)
        for number, (scene, part) in enumerate(stack.enter_context(closing(parts))):
            if not sources or sources[-1][0] is not part.setup:
                sources.append((part.setup, scene.fan is not None))
            for kind, file in tables.items():
                write_rows(
                    file, part.table() if kind == "table" else part.landmark_table(), header=number == 0
                )
            picture.add(part, scene)
            if "overlay" in drafts:
                add_overlay(part)
    setup, quality = sources[0][0], picture.quality
    picture.save(drafts["picture"], setup, linked=not options.stills)
    return {
        "fan": fan_as_text(setup.fan, recording),
        "tip": setup.tip,
        "mm_per_pixel": setup.mm_per_pixel,
        "pixel_aspect": recording.pixel_aspect,
        "prompt": annotation.prompt and annotation.prompt.text,
        "textgrid": annotation.textgrid and str(annotation.textgrid.resolve()),
        "notes": [*_notes(recording, sources), *annotation.notes],
        "frames": len(quality),
        "frames_without_tongue": int(np.isnan(picture.heights[:, 0]).sum()),
        "mean_quality": round(float(quality.mean()), 3),
    }


def _notes(recording: Recording, sources: list[tuple[Setup, bool]]) -> Iterator[str]:
    """`sources` are each one's set-up, and whether its fan was found."""
    if recording.why_no_scale and sources[0][0].mm_per_pixel is None:
        yield recording.why_no_scale
    yield from recording.notes
    if len(sources) > 1:
        yield f"The names suggest {len(sources)} sources, so each got its own set-up. This is the first."
    if not all(found for _, found in sources):
        yield "No fan was found, so the whole picture was used and the apex assumed. See --fan."
