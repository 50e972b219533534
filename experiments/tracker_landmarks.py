"""How far each of the 14 landmarks lies from its label on T1's speakers, and whether its `sd` says so."""

import numpy as np
import polars as pl
from matplotlib.figure import Figure

import tongue_jax as tj
from tongue_jax import lab
from tongue_jax.tracking.landmarks import LANDMARKS

# A round normal distribution holds 90% of its mass within this many deviations of its centre.
RADIUS = np.sqrt(-2 * np.log(0.1))


def measure(data: lab.Data, *, model: str | None = None, training_steps: int = 3000) -> list[dict]:
    network, rows = lab.methods.network_for(data, model, training_steps), []
    for case in lab.ultrasound.stills(data):
        tracking = tj.track(case.recording, network, stills=True)
        labels = case.made.landmarks[case.scored] if case.made else np.hstack([case.truths, case.others])
        errors = np.linalg.norm(tracking.landmarks[case.scored] - labels, axis=2)
        radii = RADIUS * tracking.landmark_sd[case.scored]
        for name, error, radius in zip(LANDMARKS, errors.T, radii.T, strict=True):
            if (known := np.isfinite(error)).any():
                rows.append(
                    {
                        "recording": case.name,
                        "landmark": name,
                        "distance_px": error[known].mean(),
                        "in_90_circle": np.mean(error[known] < radius[known]),
                        "frames": known.sum(),
                    }
                )
    return rows


def summary(table: pl.DataFrame) -> pl.DataFrame:
    frames = pl.col("frames")
    pooled = (pl.col("distance_px", "in_90_circle") * frames).sum() / frames.sum()
    return table.group_by("landmark", maintain_order=True).agg(pooled, frames.sum())


def draw(table: pl.DataFrame) -> Figure:
    figure, (distances, coverage) = lab.figures.panels(2, height=3.2, sharey=True)
    lab.figures.bars(distances, table, "landmark", "distance_px")
    lab.figures.bars(coverage, table, "landmark", "in_90_circle")
    distances.set_xlabel("Distance from the label (px)")
    coverage.set_xlabel(f"Share of labels within {RADIUS:.2f} sd")
    return figure


EXPERIMENT = lab.Experiment(measure, "distance_px", draw, needs=("dlc-speech",), summary=summary)
if __name__ == "__main__":
    lab.main(EXPERIMENT)
