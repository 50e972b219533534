"""Turning labelled and simulated recordings into the network's examples."""

import numpy as np
from jaxtyping import Bool, Float

from tongue_jax.errors import require
from tongue_jax.geometry.fan import Fan
from tongue_jax.geometry.registration import register, transform
from tongue_jax.io.labels import LabelledFrames
from tongue_jax.io.recording import ArrayRecording
from tongue_jax.simulation.speech import posture
from tongue_jax.simulation.ultrasound import Scanner, simulate
from tongue_jax.tracking.landmarks import TONGUE
from tongue_jax.tracking.network.examples import Examples, canvas_about, joined, make_examples, window_about
from tongue_jax.workflows.scene import survey

LEAST_LANDMARKS = 4


def labelled_examples(labels: LabelledFrames) -> Examples:
    """Examples from labels of the anatomical landmarks, some of which may be missing."""
    assert labels.others is not None
    enough = np.isfinite(labels.contours).all(2).sum(1) >= LEAST_LANDMARKS
    require(enough.any(), f"No frame of {labels.recording.path} has {LEAST_LANDMARKS} landmarks. Label more.")
    given = np.concatenate([labels.contours, labels.others], axis=1)[enough]
    labels, fan = labels.select(np.flatnonzero(enough)), survey(labels.recording).sector
    landmarks = np.stack([_filled(points) for points in given])
    tip_right = np.mean(landmarks[:, TONGUE - 1, 0] - landmarks[:, 0, 0]) > 0
    canvas = canvas_about(window_about(landmarks, (1 if tip_right else -1, 1 if fan.upright else -1)))
    return make_examples(canvas, labels.windows(canvas), landmarks, np.isfinite(given), fan)


def simulated_examples(speakers: int, frames: int, seed: int) -> Examples:
    """Made-up speakers on made-up scanners. Every fifth shows no tongue."""
    random = np.random.default_rng(seed)
    parts = []
    for number in range(speakers):
        identity, tongue = int(random.integers(1000, 2**31)), number % 5 != 4
        scanner = Scanner.at_random(random)
        made = simulate(
            frames, seed=identity, speaker=identity, frame_rate=8.0, scanner=scanner, tongue=tongue
        )
        labelled = np.full(made.landmarks.shape, tongue)
        # Where landmarks lie along the tongue is a convention that only real labels can teach.
        labelled[..., 1] = labelled[:, TONGUE:] = False
        parts.append(_examples_of(made.frames, made.landmarks, labelled, made.fan))
    return joined(parts)


def _examples_of(
    frames: np.ndarray,
    landmarks: Float[np.ndarray, "frames landmarks 2"],
    labelled: Bool[np.ndarray, "frames landmarks 2"],
    fan: Fan,
) -> Examples:
    canvas = canvas_about(window_about(landmarks, (1, 1)))
    return make_examples(
        canvas, ArrayRecording(frames).cutter(canvas)(list(frames)), landmarks, labelled, fan
    )


def _filled(points: Float[np.ndarray, "landmarks 2"]) -> Float[np.ndarray, "landmarks 2"]:
    """Stand-ins for missing landmarks, which give their neighbours a direction and count for nothing else."""
    neutral = posture("schwa")
    guess = np.asarray(transform(register(neutral, points, scale=True, reflect=True), neutral))
    present = np.flatnonzero(np.isfinite(points[:TONGUE, 0]))
    for axis in range(2):
        guess[:TONGUE, axis] += np.interp(np.arange(TONGUE), present, (points - guess)[present, axis])
    return np.where(np.isnan(points), guess, points)
