"""A tracer's habit: drawing the tongue, or a part of it, a little higher or lower than the model does.

The refiner would draw such contours back to its own edge, and a few frames are too few to retrain it. So the
habit is taken out of the labels, and added again to the refined contours.
"""

import jax
import numpy as np
from jaxtyping import Float

from tongue_jax.arrays import Array, in_batches
from tongue_jax.tracking.landmarks import TONGUE
from tongue_jax.tracking.network.augment import plain_view
from tongue_jax.tracking.network.examples import OVERSAMPLING, Examples
from tongue_jax.tracking.network.layers import Network
from tongue_jax.tracking.network.model import NetworkModel
from tongue_jax.tracking.network.refiner import Refiner, moved_across, refined_evidence
from tongue_jax.tracking.network.refiner_training import Mistake, mistake_in

# In samples. Where offsets spread by more, they are the model's errors, and left to the network.
STEADY = 0.7
_all_moved = jax.jit(jax.vmap(moved_across, (0, None)))


def habit_in(examples: Examples, model: NetworkModel) -> Float[np.ndarray, " 11"]:
    """In samples, out of the tongue. Medians pass over the places where the model has lost its way."""
    found = in_batches(lambda *batch: _mistakes(model.network, model.refiner, Examples(*batch)), *examples)
    overall, habit = _median(found.offsets, found.weights), np.zeros(TONGUE, np.float32)
    for landmark in range(TONGUE):
        near = found.weights * np.exp(-0.5 * (found.positions - landmark) ** 2)
        local = _median(found.offsets, near)
        spread = _median(np.abs(found.offsets - local), near)
        habit[landmark] = overall + (local - overall) / (1 + (spread / STEADY) ** 4)
    # The model's own habit counts for one frame.
    return habit + (model.habit - habit) / np.float32(len(examples.fans) + 1)


def _median(values: Float[Array, "frames points"], weights: Float[Array, "frames points"]) -> float:
    return float(np.quantile(values, 0.5, weights=weights + 1e-9, method="inverted_cdf"))


@jax.jit
def _mistakes(network: Network, refiner: Refiner, examples: Examples) -> Mistake:
    views = jax.vmap(plain_view)(examples)
    evidence = refined_evidence(network, refiner, views.picture)
    return jax.vmap(mistake_in)(views, evidence.points[:, :TONGUE], evidence.sd[:, :TONGUE, 0])


def without_habit(examples: Examples, habit: Float[np.ndarray, " 11"]) -> Examples:
    moved = in_batches(lambda batch: _all_moved(batch, -OVERSAMPLING * habit), examples.landmarks)
    return examples._replace(landmarks=moved)
