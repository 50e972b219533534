"""T2: what a speaker's first 20 labelled frames are worth, scored on the rest of that speaker's labels."""

from typing import Any, Literal

import numpy as np
import polars as pl
from matplotlib.figure import Figure

import tongue_jax as tj
from tongue_jax import lab

METHODS = {
    "aam-paper": "Appearance model, the paper's",
    "aam": "Appearance model, our default",
    "aam-others": "Appearance model, with others",
    "bundled": "Bundled tracker, no labels",
    "adapted-5": "Bundled tracker, adapted on 5",
    "adapted": "Bundled tracker, adapted on 10",
    "adapted-20": "Bundled tracker, adapted on 20",
}
# Adapting learns from every so many of the 20 rows.
STRIDES = {"adapted-5": 4, "adapted": 2, "adapted-20": 1}


def measure(
    data: lab.Data,
    *,
    method: Literal[
        "aam-paper", "aam", "aam-others", "bundled", "adapted-5", "adapted", "adapted-20"
    ] = "aam",
    adapt_steps: int | None = None,
    model: str | None = None,
    training_steps: int = 3000,
    seed: int = 0,
    **changes: Any,
) -> list[dict]:
    rows = []
    for case in lab.ultrasound.stills(data, own_labels=True):
        if method == "aam-paper":  # stills have no previous frame
            tracker = lab.methods.train_on(
                case, data, "paper", **(changes | {"start": changes["start"] or "mean"})
            )
        elif method.startswith("aam"):
            tracker = lab.methods.train_on(case, data, others=method == "aam-others", **changes)
        else:
            tracker = lab.methods.network_for(data, model, training_steps)
        if method in STRIDES:
            tracker = tj.adapt(
                case.lessons.select(np.flatnonzero(case.rows % STRIDES[method] == 0)),
                tracker,
                seed=seed,
                **({"steps": adapt_steps} if adapt_steps else {}),
            )
        rows += case.scores(tj.track(case.recording, tracker, stills=True).contours[case.scored])
    return rows


def by_recording(table: pl.DataFrame) -> pl.DataFrame:
    """Each recording's error, and its change from the bundled tracker's."""
    means = table.group_by("method", "recording", maintain_order=True).agg(pl.col("msd_px").mean())
    bundled = pl.col("msd_px").filter(method="bundled").first().over("recording")
    return means.with_columns(change_percent=100 * (pl.col("msd_px") / bundled - 1))


def summary(table: pl.DataFrame) -> pl.DataFrame:
    worst = by_recording(table).group_by("method").agg(worst_change_percent=pl.col("change_percent").max())
    return (
        table.group_by("method", maintain_order=True)
        .agg(lab.ultrasound.POOLED)
        .join(worst, "method", maintain_order="left")
    )


def draw(table: pl.DataFrame) -> Figure:
    figure, (overall, changes) = lab.figures.panels(2, height=3.0)
    lab.figures.bars(overall, table.with_columns(pl.col("method").replace(METHODS)), "method", "msd_px")
    adapted = (
        by_recording(table)
        .filter(method="adapted")
        .with_columns(pl.col("recording").str.replace("UTI_test_set_", "Recording "))
    )
    lab.figures.bars(changes, adapted, "recording", "change_percent", 0)
    changes.set_xlabel("Change in MSD on adapting on 10 (%)")
    return figure


EXPERIMENT = lab.Experiment(
    measure,
    "msd_px",
    draw,
    [{"method": [*METHODS][::-1]}],
    [{"method": ["aam", "bundled"]}],
    ("dlc-speech",),
    tj.AamSettings,
    summary=summary,
)
if __name__ == "__main__":
    lab.main(EXPERIMENT)
