"""A model set up for one recording. All kinds share the streaming loop through this interface."""

import abc
from typing import Any

import jax
import numpy as np
from jaxtyping import Float, Int

from tongue_jax.arrays import BATCH
from tongue_jax.geometry.window import Window
from tongue_jax.io.recording import Recording
from tongue_jax.tracking.estimate import Estimate
from tongue_jax.workflows.options import TrackOptions
from tongue_jax.workflows.scene import Scene
from tongue_jax.workflows.setup import Setup


class Tracker(abc.ABC):
    """`measure` works on each frame alone, unless `in_order`. `conclude` needs `context` frames each side."""

    window: Window
    scene: Scene
    setup: Setup
    batch: int = BATCH
    in_order: bool = False
    # Whether measuring a frame takes no longer than decoding it.
    quick: bool = False
    context: int = 0

    @abc.abstractmethod
    def measure(
        self, pictures: Float[np.ndarray, "frames height width"], frames: Int[np.ndarray, " frames"]
    ) -> Any: ...

    def conclude(self, measured: Any, times: Float[np.ndarray, " frames"]) -> Estimate:
        return measured

    def _settle(self, recording: Recording, scene: Scene, window: Window, options: TrackOptions) -> None:
        self.scene, self.window = scene, window
        self.inside = jax.device_put(scene.inside(window))
        scale = options.mm_per_pixel or recording.mm_per_pixel
        self.setup = Setup(scene.sector, "right" if window.step_x > 0 else "left", scale)
