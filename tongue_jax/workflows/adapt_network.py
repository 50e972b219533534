"""Adapting a network to one speaker, from a few corrected frames."""

from collections.abc import Callable
from pathlib import Path

import jax
import numpy as np

from tongue_jax.errors import require
from tongue_jax.io.labels import Labels
from tongue_jax.tracking.network.calibration import errors_and_sd
from tongue_jax.tracking.network.examples import joined
from tongue_jax.tracking.network.habit import habit_in, without_habit
from tongue_jax.tracking.network.model import NetworkModel
from tongue_jax.tracking.network.training import Pace, start_training, training_step
from tongue_jax.workflows.labels import as_labelled
from tongue_jax.workflows.network_examples import labelled_examples
from tongue_jax.workflows.trackers import Model, tracking_model
from tongue_jax.workflows.train_network import MOST_FRAMES

RATE, STRENGTH, BATCH = 0.0003, 0.6, 16
# Adapted weights are averaged with the old ones, which count for this many frames. On validation speakers
# that is more accurate than either, and seldom worse than the old.
BASE_FRAMES = 6


def adapt(
    labels: Labels,
    model: Model | Path | str | None = None,
    *,
    steps: int = 250,
    seed: int = 0,
    progress: Callable | None = None,
) -> NetworkModel:
    """Improve a network, by default the bundled one, from a few corrected frames. Parts may be untraced."""
    require(steps >= 1 and seed >= 0, "--steps must be at least 1, and --seed at least 0.")
    base = tracking_model(model)
    require(
        isinstance(base, NetworkModel),
        "Only networks adapt. Train the appearance model again, with the new labels beside the old.",
    )
    assert isinstance(base, NetworkModel)
    sets = as_labelled(labels)
    require(sum(map(len, sets)) <= MOST_FRAMES, f"The labels are over the limit of {MOST_FRAMES:,} frames.")
    examples = joined([labelled_examples(each, base) for each in sets])
    habit = habit_in(examples, base)
    examples = without_habit(examples, habit)
    state, chances = start_training(jax.device_put(base.network)), np.ones(len(examples.fans))
    for step in range(steps):
        # Beside a few clear frames, erased ones would teach it to refuse the speaker's fainter frames.
        pace = Pace(RATE * min((step + 1) / 20, 1), 1 / (step + 2), STRENGTH, erased_share=0.0)
        state, _ = training_step(state, examples, chances, pace, seed=seed, step=step, batch=BATCH)
        if progress:
            progress(step + 1, steps)
    share = len(chances) / (len(chances) + BASE_FRAMES)
    adapted = jax.tree.map(
        lambda old, new: old + share * (new - old), base.network, jax.device_get(state.average)
    )
    # The deviations shrink on frames that were trained on, by more than the errors on new ones do.
    before, after = (
        errors_and_sd(network, base.refiner, examples)[1].mean((0, 1)) for network in (base.network, adapted)
    )
    factors = base.calibration * np.maximum(0.9 * before / after, 1)
    return NetworkModel(adapted, base.prior, factors, base.refiner, habit, base.original or base.network)
