"""What the refiner, the shape prior and smoothing over time are worth to the bundled tracker."""

import dataclasses
from typing import Literal

import equinox as eqx
import numpy as np
import polars as pl
from matplotlib.figure import Figure

import tongue_jax as tj
from tongue_jax import lab
from tongue_jax.geometry.contours import crosses_itself
from tongue_jax.tracking.network.refiner import new_refiner


def measure(
    data: lab.Data,
    *,
    source: Literal["stills", "videos", "simulated"] = "stills",
    refining: bool = True,
    prior_weight: float = 1.0,
    smoothing: bool = False,
    model: str | None = None,
    training_steps: int = 3000,
) -> list[dict]:
    """The source is T1's "stills", T3's "videos" or "simulated" speech."""
    network = lab.methods.network_for(data, model, training_steps)
    network = network if refining else dataclasses.replace(network, refiner=new_refiner())
    network = eqx.tree_at(
        lambda each: each.prior.modes,
        network,
        network.prior.modes * np.float32(max(prior_weight, 1e-4) ** -0.5),
    )
    simulated = (lab.ultrasound.simulated_case(speaker, lessons=5) for speaker in data.made_up(3))
    rows = []
    for case in {
        "stills": lab.ultrasound.stills(data),
        "videos": lab.ultrasound.unseen_videos(data),
        "simulated": simulated,
    }[source]:
        tracking = tj.track(case.recording, network, stills=not smoothing)
        row = (
            pl.DataFrame(case.scores(tracking.contours[case.scored]))
            .select(pl.col("msd_px").mean(), frames=pl.len())
            .row(0, named=True)
        )
        row["contours_crossing_themselves"] = int(eqx.filter_vmap(crosses_itself)(tracking.contours).sum())
        if source != "stills":  # the second difference in time
            row["jitter_px"] = np.nanmedian(np.linalg.norm(np.diff(tracking.contours, 2, axis=0), axis=2))
        rows.append({"recording": case.name} | row)
    return rows


def summary(table: pl.DataFrame) -> pl.DataFrame:
    prior = pl.when(prior_weight=1.0).then(pl.lit("prior")).otherwise(pl.format("prior x {}", "prior_weight"))
    case = pl.format(
        "{}: {}{}{}",
        "source",
        prior,
        pl.col("smoothing").replace_strict({True: ", smoothing", False: ""}),
        pl.col("refining").replace_strict({True: "", False: ", no refiner"}),
    )
    return table.group_by(case.alias("case"), maintain_order=True).agg(
        lab.ultrasound.OVER_FRAMES, pl.col("^jitter_px$").mean(), pl.col("contours_crossing_themselves").sum()
    )


def draw(table: pl.DataFrame) -> Figure:
    (figure, (errors, jitter)), means = lab.figures.panels(2, height=3.0), summary(table)
    lab.figures.bars(errors, means, "case", "msd_px")
    if "jitter_px" in means.columns:
        lab.figures.bars(jitter, means, "case", "jitter_px")
    return figure


PRIORS = {"prior_weight": [1.0, 1e-4]}
EXPERIMENT = lab.Experiment(
    measure,
    "msd_px",
    draw,
    [
        PRIORS,
        {"source": ["videos", "simulated"]} | PRIORS | {"smoothing": [True, False]},
        {"source": ["stills", "videos", "simulated"], "refining": [False]},
    ],
    [{"source": ["videos"], "smoothing": [True, False]} | PRIORS, {"refining": [False]}],
    ("dlc-speech", "dlc-speech-clips"),
    summary=summary,
)
if __name__ == "__main__":
    lab.main(EXPERIMENT)
