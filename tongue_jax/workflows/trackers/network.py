"""The label-free tracker, set up for one recording."""

import dataclasses
import functools
import operator
from collections import deque
from typing import Any

import jax
import numpy as np
from jaxtyping import Float, Int

from tongue_jax.arrays import BATCH, in_batches
from tongue_jax.geometry.window import Window
from tongue_jax.io.recording import Recording
from tongue_jax.tracking.estimate import Estimate
from tongue_jax.tracking.network.evidence import Evidence
from tongue_jax.tracking.network.framing import find_window
from tongue_jax.tracking.network.layers import Network
from tongue_jax.tracking.network.model import NetworkModel, shows_tongue
from tongue_jax.tracking.network.reading import conclude_frames, read_frames
from tongue_jax.tracking.network.refiner import new_refiner
from tongue_jax.tracking.network.smoothing import NEIGHBOURS
from tongue_jax.tracking.network.winograd import quickened
from tongue_jax.workflows.options import TrackOptions
from tongue_jax.workflows.scene import Scene, survey
from tongue_jax.workflows.trackers.base import Tracker

_latest: deque[tuple[NetworkModel, NetworkModel]] = deque(maxlen=1)
_idle_refiner = functools.cache(new_refiner)


def _prepared(model: NetworkModel) -> NetworkModel:
    """Done once for all the recordings of a run."""
    for given, prepared in _latest.copy():
        if given is model:
            return prepared
    original = model.original and quickened(model.original)
    prepared = jax.device_put(dataclasses.replace(model, network=quickened(model.network), original=original))
    _latest.append((model, prepared))
    return prepared


class NetworkTracker(Tracker):
    context, quick = NEIGHBOURS, True

    def __init__(self, model: NetworkModel, recording: Recording, options: TrackOptions) -> None:
        self.model, self.points = _prepared(model), options.points
        scene = survey(recording, options.fan, options.region)
        sides = {None: (1, -1), "right": (1,), "left": (-1,)}[options.tip]
        self._settle(recording, scene, self._find_window(recording, scene, sides), options)

    def measure(
        self, pictures: Float[np.ndarray, "frames height width"], frames: Int[np.ndarray, " frames"]
    ) -> Any:
        measured = self._read(self.model.network, pictures)
        # Adapting sees only tongues, so it is no better a judge of their absence, and may err by chance.
        if self.model.original and (refused := ~shows_tongue(*measured)).any():
            again = self._read(self.model.original, pictures[refused])
            jax.tree.map(lambda values, others: operator.setitem(values, refused, others), measured, again)
        return measured

    def conclude(self, measured: Any, times: Float[np.ndarray, " frames"]) -> Estimate:
        # Single precision cannot tell frames apart late in a long recording.
        since = (times - times[self.context]).astype(np.float32)
        return conclude_frames(self.model, *measured, since, self.points)

    def _read(self, network: Network, pictures: Float[np.ndarray, "frames height width"]) -> Any:
        read = functools.partial(read_frames, network, self.model.refiner)
        return in_batches(lambda batch: read(batch, self.inside), pictures, size=self.batch)

    def _find_window(self, recording: Recording, scene: Scene, sides: tuple[int, ...]) -> Window:
        sample = scene.sample[:: -(-len(scene.sample) // BATCH)]
        # Windows are judged by the network's own deviations. With an idle refiner, nothing new is compiled.
        network, idle = self.model.network, _idle_refiner()

        def read(window: Window) -> Evidence:
            pictures, inside = recording.cutter(window)(sample), scene.inside(window)
            return in_batches(lambda batch: read_frames(network, idle, batch, inside)[0], pictures)

        return find_window(read, scene.sector, sides)
