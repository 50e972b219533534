"""The probability of no tongue at which a frame is refused, from altered training frames and simulation.

Each fold's network reads speakers whom it has not seen. Their frames are altered as in training, and some
have the tongue erased. The summary gives the lowest threshold that refuses under 0.25% of each source's
tongues. The tracker's must not be lower.
"""

import jax
import numpy as np
import polars as pl
from matplotlib.figure import Figure

import tongue_jax as tj
from tongue_jax import lab
from tongue_jax.tracking.network.augment import Luck
from tongue_jax.tracking.network.evidence import read_evidence
from tongue_jax.tracking.network.examples import Examples, joined
from tongue_jax.tracking.network.layers import NO_TONGUE, TIP_RIGHT
from tongue_jax.tracking.network.training import views_of
from tongue_jax.workflows.network_examples import labelled_examples, simulated_examples

THRESHOLDS = (0.3, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)
TOLERATED_PERCENT = 0.25
BATCH = 32


def measure(
    data: lab.Data, *, model: str | None = None, training_steps: int = 6000, batches: int = 400
) -> list[dict]:
    network, read = lab.methods.network_for(data, model, training_steps).network, jax.jit(read_evidence)
    random, seed = np.random.default_rng(0), data.made_up(1)[0]
    sources = {"simulated": simulated_examples(max(batches // 4, 5), 4, seed)}
    if data.fold is not None and not data.simulated:
        unseen = [case.name for case in lab.ultrasound.stills(data)]
        files = [file for file in lab.ultrasound.label_files(data) if file.parent.name in unseen]
        sources["real"] = joined([labelled_examples(tj.read_labels(file)) for file in files])
    rows = []
    for source, examples in sources.items():
        found = []
        for chosen in random.integers(len(examples.fans), size=(batches, BATCH)):
            views = views_of(Examples(*(array[chosen] for array in examples)), Luck.draw(random, BATCH), 1.0)
            found.append([views.kind, np.exp(read(network, views.picture).classes[:, NO_TONGUE])])
        kinds, chances = np.hstack(found)
        rows += [
            {
                "source": source,
                "threshold": threshold,
                "tongues_refused_percent": 100 * np.mean(chances[kinds == TIP_RIGHT] > threshold),
                "empty_refused_percent": 100 * np.mean(chances[kinds == NO_TONGUE] > threshold),
            }
            for threshold in THRESHOLDS
        ]
    return rows


def over_folds(table: pl.DataFrame) -> pl.DataFrame:
    return table.group_by("source", "threshold", maintain_order=True).agg(pl.col("^.*_percent$").mean())


def summary(table: pl.DataFrame) -> pl.DataFrame:
    tolerable = pl.col("tongues_refused_percent").max().over("threshold") < TOLERATED_PERCENT
    return over_folds(table).filter(threshold=pl.col("threshold").filter(tolerable).min())


def draw(table: pl.DataFrame) -> Figure:
    figure, panels = lab.figures.panels(2, height=3.0)
    for axes, name, label in zip(panels, ("tongues", "empty"), ("Tongues", "Empty frames"), strict=True):
        for (source,), rows in over_folds(table).group_by("source", maintain_order=True):
            axes.plot(rows["threshold"], rows[f"{name}_refused_percent"], ".-", label=source)
        axes.set(xlabel="Threshold on the probability of no tongue", ylabel=f"{label} refused (%)")
    panels[0].axhline(TOLERATED_PERCENT, color="grey", linewidth=0.8)
    lab.figures.legend(figure)
    return figure


EXPERIMENT = lab.Experiment(
    measure,
    "tongues_refused_percent",
    draw,
    quick=[{"batches": [8]}],
    needs=("dlc-speech",),
    tuning=True,
    summary=summary,
)
if __name__ == "__main__":
    lab.main(EXPERIMENT)
