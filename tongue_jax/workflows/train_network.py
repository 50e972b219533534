"""Training the network from nothing."""

import hashlib
from collections.abc import Callable, Sequence
from pathlib import Path

import jax
import numpy as np
from jaxtyping import Bool

from tongue_jax.errors import require
from tongue_jax.io.labels import Labels
from tongue_jax.io.model_file import load_model, model_provenance, save_model
from tongue_jax.tracking.landmarks import TONGUE
from tongue_jax.tracking.network.augment import in_window
from tongue_jax.tracking.network.calibration import calibration, errors_and_sd
from tongue_jax.tracking.network.examples import Examples, joined
from tongue_jax.tracking.network.layers import new_network
from tongue_jax.tracking.network.model import NetworkModel, landmark_prior
from tongue_jax.tracking.network.refiner_training import fit_refiner
from tongue_jax.tracking.network.training import Pace, start_training, training_step
from tongue_jax.tracking.network.winograd import quickened
from tongue_jax.workflows.labels import as_labelled
from tongue_jax.workflows.network_examples import labelled_examples, simulated_examples

DEFAULT_STEPS = 6000
LEAST_FRAMES, MOST_FRAMES = 8, 50_000
RATE, WARM_UP, DECAY_SHARE = 0.004, 100, 0.6
SIMULATED_SHARE, STRENGTH = 0.12, 1.1
# A quarter of the data sits out this share of the steps, to measure errors on what the network has not seen.
HELD_OUT_SHARE = 0.2
CHECKPOINT_STEPS = 500
REFINER_STEPS = 2500


def train_network(
    labels: Labels,
    *,
    steps: int = DEFAULT_STEPS,
    seed: int = 0,
    teachers: Sequence[NetworkModel] = (),
    checkpoint: Path | None = None,
    progress: Callable | None = None,
) -> NetworkModel:
    """Train on labels of one speaker or many, a file for each, and on some simulated frames.

    `teachers` are networks trained on these labels from other seeds. One that learns their consensus fails on
    fewer frames. With a `checkpoint` file, an interrupted run goes on where it stopped. On a CPU, it reaches
    the same model.
    """
    require(steps >= 1 and seed >= 0, "--steps must be at least 1, and --seed at least 0.")
    require(
        all(isinstance(teacher, NetworkModel) for teacher in teachers),
        "Teachers must be networks, as `train_network` and `load_model` return them.",
    )
    sets = as_labelled(labels)
    frames = sum(map(len, sets))
    require(
        LEAST_FRAMES <= frames <= MOST_FRAMES,
        f"The labels hold {frames} usable frames, and a network trains on {LEAST_FRAMES} to {MOST_FRAMES:,}. "
        "With few labels, use `tongue-jax adapt`.",
    )
    speakers = [labelled_examples(each) for each in sets]
    real, simulated = joined(speakers), simulated_examples(min(5 + steps // 40, 500), 4, seed)
    examples, held_out = joined([real, simulated]), _held_out(speakers)
    seen, unseen = (Examples(*(array[rows] for array in real)) for rows in (~held_out, held_out))
    networks = [teacher.network for teacher in teachers]
    given = jax.tree.leaves([real.canvases, real.landmarks, networks])
    fingerprint = hashlib.sha256(b"".join(array.tobytes() for array in given)).hexdigest()
    quick_teachers = jax.device_put(tuple(map(quickened, networks)))
    identity = {"run": f"{fingerprint} {steps} {seed}"}

    first, state = 0, start_training(new_network(seed))
    errors, rejoining, refiner_steps = np.zeros(0), int(HELD_OUT_SHARE * steps), min(steps, REFINER_STEPS)
    if (
        checkpoint is not None
        and checkpoint.exists()
        and identity.items() <= model_provenance(checkpoint).items()
    ):
        first, errors, leaves = load_model(checkpoint)
        state = jax.tree.unflatten(jax.tree.structure(state), leaves)
    for step in range(first, steps):
        if step == rejoining:
            refiner = fit_refiner(state.average, seen, refiner_steps, seed)
            errors, _ = errors_and_sd(state.average, refiner, unseen)
        used = ~held_out | (step >= rejoining)
        # The teachers have seen the held-out frames, so they sit out too.
        teaching = quick_teachers if step >= rejoining else ()
        made_up = np.full(len(simulated.fans), SIMULATED_SHARE / len(simulated.fans))
        chances = np.concatenate([(1 - SIMULATED_SHARE) * used / used.sum(), made_up])
        rate = RATE * min((step + 1) / WARM_UP, 1, (steps - step) / (DECAY_SHARE * steps) + 0.02)
        pace = Pace(rate, max(10 / (step + 10), 0.002), STRENGTH)
        state, _ = training_step(state, examples, chances, pace, seed=seed, step=step, teachers=teaching)
        if checkpoint is not None and (step + 1) % CHECKPOINT_STEPS == 0:
            save_model((step + 1, errors, jax.tree.leaves(state)), checkpoint, identity, overwrite=True)
        if progress:
            progress(step + 1, steps)
    tongues = np.asarray(in_window(real.landmarks))[:, :TONGUE]
    refiner = fit_refiner(state.average, real, refiner_steps, seed)
    factors = calibration(errors, errors_and_sd(state.average, refiner, unseen)[1])
    return NetworkModel(jax.device_get(state.average), landmark_prior(tongues), factors, refiner)


def _held_out(speakers: list[Examples]) -> Bool[np.ndarray, " frames"]:
    """Every fourth speaker or, where there are few, the last quarter of each one's frames."""
    sizes = [len(speaker.fans) for speaker in speakers]
    if len(speakers) >= 4:
        return np.repeat(np.arange(len(sizes)) % 4 == 3, sizes)
    return np.concatenate([np.arange(1, size + 1) > 0.75 * size for size in sizes])
