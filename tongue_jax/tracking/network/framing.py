"""Finding a speaker's window, and which side the tip is on, by asking the network itself."""

import dataclasses
import operator
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tongue_jax.geometry.fan import Fan
from tongue_jax.geometry.registration import transform
from tongue_jax.geometry.window import Window
from tongue_jax.tracking.landmarks import TONGUE
from tongue_jax.tracking.network.evidence import Evidence
from tongue_jax.tracking.network.examples import window_about
from tongue_jax.tracking.network.layers import HEIGHT, NO_TONGUE, TIP_RIGHT, WIDTH

# First guesses at the window's width, in radii of the fan. The widest finds the tongue most often.
WIDTHS = (1.0, 0.75, 0.55)
# Right windows mostly score from 0 to 1, rough guesses at them over -1, and mirrored ones below -3.
# A clear win ends the search: on held-out speakers, trying on moved no window by as much as a sample.
SURE, PLAUSIBLE, CLEAR_LEAD = 0.0, -1.0, 3.0
# In samples. Each round moves the window about a fifth as far as the one before.
SETTLED, FINAL_ROUNDS = 3.0, 3


class _Trial(NamedTuple):
    window: Window
    score: float
    better: Window


_SCORE = operator.attrgetter("score")


def find_window(read: Callable, fan: Fan, sides: tuple[int, ...]) -> Window:
    """The window in which the network is surest. `read(window)` gives evidence on sample frames.

    `sides` to try are 1 for the tip on the right, and -1 for the left.
    """

    trials: list[_Trial] = []
    for width in WIDTHS:
        first = [_judge(read, _guess(fan, width, side), fan) for side in sides]
        lead = max(map(_SCORE, first))
        hopeless = lead - CLEAR_LEAD if lead > PLAUSIBLE else -np.inf
        latest = [each if each.score < hopeless else _judge(read, each.better, fan) for each in first]
        trials += latest
        *others, best = sorted(map(_SCORE, latest))
        if best > SURE and all(best - other > CLEAR_LEAD for other in others):
            break
    trial = max(trials, key=_SCORE)
    for _ in range(FINAL_ROUNDS):
        if np.abs(_corners(trial.better) - _corners(trial.window)).max() < SETTLED * abs(trial.window.step_x):
            break
        trial = _judge(read, trial.better, fan)
    return trial.better


def _corners(window: Window) -> np.ndarray:
    return np.asarray(transform(window.to_frame, np.array([[0.0, 0.0], [WIDTH - 1, HEIGHT - 1]])))


def _guess(fan: Fan, width: float, side: int) -> Window:
    step = width * fan.outer_radius / WIDTH
    # Tongue and window both lie a little off the central beam, towards the tip.
    radius = np.array(min(0.6 * width, 0.55) * fan.outer_radius + 0.25 * fan.inner_radius)
    centre_x, centre_y = fan.cartesian(radius, np.array(0.1 * side)).tolist()
    return Window(centre_x, centre_y, side * step, step if fan.upright else -step, WIDTH, HEIGHT)


def _judge(read: Callable, window: Window, fan: Fan) -> _Trial:
    evidence: Evidence = read(window)
    chances = np.exp(evidence.classes)
    sureness = np.log(chances[:, TIP_RIGHT] + 1e-3) - 2 * np.log(evidence.sd[:, :TONGUE, 0].mean(1))
    shown = chances[:, NO_TONGUE] < 0.5
    if not shown.any():
        return _Trial(window, -np.inf, window)
    # Stretches of silence or lost contact must not decide for the rest.
    score = float(np.sort(sureness)[len(sureness) // 4 :].mean())
    landmarks = np.asarray(transform(window.to_frame, evidence.points[shown]))
    better = window_about(landmarks, (int(np.sign(window.step_x)), int(np.sign(window.step_y))))
    width = abs(better.step_x) * WIDTH / fan.outer_radius
    limit = float(np.clip(width, 0.3, 1.6)) / width
    return _Trial(
        window, score, dataclasses.replace(better, step_x=better.step_x * limit, step_y=better.step_y * limit)
    )
