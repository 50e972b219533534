"""`tongue-jax train`, `adapt` and `evaluate`."""

import dataclasses
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Group, Parameter

from tongue_jax.cli.contours import READING, Reading
from tongue_jax.cli.progress import progress_bar
from tongue_jax.errors import require
from tongue_jax.io.contour_options import ContourOptions
from tongue_jax.tracking.aam.settings import AamSettings
from tongue_jax.workflows.analysis_options import refuse_output

AAM, NETWORK = Group("Appearance model"), Group("Network")


def train(
    labels: list[Path],
    /,
    *,
    method: Literal["aam", "network"],
    out: Path,
    overwrite: bool = False,
    prior: Annotated[Path | None, Parameter(group=AAM)] = None,
    pose: Annotated[list[Path] | None, Parameter(group=AAM)] = None,
    paper: Annotated[bool, Parameter(group=AAM)] = False,
    aam: Annotated[AamSettings | None, Parameter(group=AAM, negative_bool="no-", negative=None)] = None,
    steps: Annotated[int | None, Parameter(group=NETWORK)] = None,
    seed: Annotated[int, Parameter(group=NETWORK)] = 0,
    reading: Reading = READING,
) -> None:
    """Train a tracker on your own labels.

    Parameters
    ----------
    labels
        DeepLabCut label files with their images beside them, or contours with their recording.
    method
        aam learns one speaker from about 20 frames in seconds. network learns from hundreds, in minutes.
    out
        The model file to write.
    overwrite
        Replace the model file if it exists.
    prior
        Whole tongues in mm, or a shape model, as the shape prior in place of the labels.
    pose
        A table of the head's pose in each frame; once for each file of labels.
    paper
        Use the sizes, filter and fit of Roussos et al. (2009).
    steps
        Training steps; 6000 unless given. An interrupted run goes on where it stopped.
    seed
        The seed of all random choices.
    """
    sets = _prepare(labels, reading, out, overwrite)
    if method == "aam":
        from tongue_jax.workflows.train_aam import train_aam

        require(steps is None, "--steps is for networks. For the solver's steps, use --aam.steps.")
        require(not (paper and aam), "--paper sets every --aam option. Use one or the other.")
        settings = AamSettings.paper() if paper else aam
        model = train_aam(sets, settings, prior=prior, poses=pose or (), mm_per_pixel=reading.mm_per_pixel)
        _save(model, out, labels, sets, {"method": method, "prior": prior and prior.name})
        return
    from tongue_jax.workflows.train_network import DEFAULT_STEPS, train_network

    require(not (prior or pose or paper or aam), "--prior, --pose, --paper and --aam need --method aam.")
    checkpoint, steps = out.with_name(f".checkpoint-{out.name}"), DEFAULT_STEPS if steps is None else steps
    with progress_bar("Training") as progress:
        network = train_network(sets, steps=steps, seed=seed, checkpoint=checkpoint, progress=progress)
    _save(network, out, labels, sets, {"method": method, "steps": steps, "seed": seed})
    checkpoint.unlink(missing_ok=True)


def adapt(
    labels: list[Path],
    /,
    *,
    out: Path,
    model: Path | None = None,
    seed: int = 0,
    overwrite: bool = False,
    reading: Reading = READING,
) -> None:
    """Improve the tracker for one speaker or scanner, from a few corrected frames.

    Parameters
    ----------
    labels
        About ten varied frames: DeepLabCut labels, or contours with their recording. Parts may be untraced.
    out
        The model file to write.
    model
        The network to start from, in place of the bundled one.
    seed
        The seed of all random choices.
    overwrite
        Replace the model file if it exists.
    """
    from tongue_jax.io.model_file import model_provenance
    from tongue_jax.pretrained import TRACKER
    from tongue_jax.workflows.adapt_network import adapt

    sets, base = _prepare(labels, reading, out, overwrite), model_provenance(model or TRACKER)
    with progress_bar("Adapting") as progress:
        adapted = adapt(sets, model, seed=seed, progress=progress)
    _save(adapted, out, labels, sets, {"method": "adapt", "seed": seed, "adapted_from": base})


def evaluate(tables: list[Path], /, *, labels: Path, reading: Reading = READING) -> None:
    """Score tracked contours against labels.

    Parameters
    ----------
    tables
        Contour tables from `track`, or its folder of results.
    labels
        DeepLabCut labels, or contours in any other format.
    """
    from tongue_jax.workflows.evaluate import evaluate

    print(evaluate(tables, labels, **dataclasses.asdict(reading)))


def _prepare(labels: list[Path], reading: ContourOptions, out: Path, overwrite: bool) -> list:
    from tongue_jax.workflows.compilation import enable_compilation_cache
    from tongue_jax.workflows.labels import read_label_sets

    refuse_output(out, labels, overwrite)
    require(
        reading.recording is None or len(labels) == 1 or Path(reading.recording).is_dir(),
        "--recording goes with one file of labels. For several, name the folder of their recordings.",
    )
    enable_compilation_cache()
    return [found for path in labels for found in read_label_sets(path, **dataclasses.asdict(reading))]


def _save(model: Any, out: Path, labels: list[Path], sets: list, provenance: dict[str, Any]) -> None:
    from tongue_jax.io.model_file import save_model

    frames, skipped = sum(map(len, sets)), sum(each.skipped for each in sets)
    # Models are passed around, so they name the labels' files and not the folders above them.
    names = [f"{path.resolve().parent.name}/{path.name}" for path in labels]
    save_model(model, out, provenance | {"labels": names, "frames": frames}, overwrite=True)
    left_out = f" ({skipped} more were empty or had a stray click)" if skipped else ""
    print(f"Learned from {frames} frames{left_out}. Wrote {out}; track with --model {out}")
