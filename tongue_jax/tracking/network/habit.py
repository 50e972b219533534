"""A tracer's habit: drawing all along the tongue a little higher or lower than the model does.

The refiner would draw such contours back to its own edge, and a few frames are too few to retrain it. So the
habit is taken out of the labels, and added again to the refined contours.
"""

import jax
import numpy as np

from tongue_jax.arrays import in_batches
from tongue_jax.tracking.landmarks import TONGUE
from tongue_jax.tracking.network.augment import plain_view
from tongue_jax.tracking.network.examples import OVERSAMPLING, Examples
from tongue_jax.tracking.network.layers import Network
from tongue_jax.tracking.network.model import NetworkModel
from tongue_jax.tracking.network.refiner import Refiner, moved_across, refined_evidence
from tongue_jax.tracking.network.refiner_training import Mistake, mistake_in

_all_moved = jax.jit(jax.vmap(moved_across, (0, None)))


def habit_in(examples: Examples, model: NetworkModel) -> float:
    """In samples, out of the tongue. The median passes over stretches where the model has lost its way."""
    mistakes = in_batches(lambda *batch: _mistakes(model.network, model.refiner, Examples(*batch)), *examples)
    offsets, weights = mistakes.offsets.ravel(), mistakes.weights.ravel() + 1e-6
    median = np.quantile(offsets, 0.5, weights=weights, method="inverted_cdf")
    # The model's own habit counts for one frame.
    return float(np.average([median, model.habit], weights=[len(examples.fans), 1]))


@jax.jit
def _mistakes(network: Network, refiner: Refiner, examples: Examples) -> Mistake:
    views = jax.vmap(plain_view)(examples)
    evidence = refined_evidence(network, refiner, views.picture)
    return jax.vmap(mistake_in)(views, evidence.points[:, :TONGUE], evidence.sd[:, :TONGUE, 0])


def without_habit(examples: Examples, habit: float) -> Examples:
    shifts = np.full(TONGUE, -OVERSAMPLING * habit, np.float32)
    moved = in_batches(lambda batch: _all_moved(batch, shifts), examples.landmarks)
    return examples._replace(landmarks=moved)
