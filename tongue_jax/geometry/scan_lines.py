"""Sampling an image straight from the probe's scan lines."""

from collections.abc import Callable

import numpy as np
from jaxtyping import Float, UInt8
from scipy import sparse

from tongue_jax.geometry.fan import Fan
from tongue_jax.geometry.window import Window


def scan_converter(window: Window, fan: Fan, lines: int, samples: int) -> Callable:
    """A function from a sequence of (lines, samples) scans to their windows, and 0 outside the fan.

    Line 0 is at the left and sample 0 nearest the probe. Values are linear between lines, and averaged
    along them over the window's step.
    """
    radius, angle = fan.polar(window.points().reshape(-1, 2))
    spacing = (fan.outer_radius - fan.inner_radius) / (samples - 1)
    line = (angle / fan.half_angle + 1) * (lines - 1) / 2
    depth = (radius - fan.inner_radius) / spacing
    inside = np.flatnonzero((line >= 0) & (line <= lines - 1) & (depth >= 0) & (depth <= samples - 1))
    line, depth = line[inside, None, None], depth[inside, None, None]
    reach = max(abs(window.step_y) / spacing, 1.0)
    near_lines = np.floor(line) + np.arange(2)[:, None]
    near_depths = np.floor(depth) + np.arange(1 - np.ceil(reach), np.ceil(reach) + 1)
    weights = (1 - np.abs(near_lines - line)) * np.maximum(1 - np.abs(near_depths - depth) / reach, 0)
    weights /= weights.sum((1, 2), keepdims=True)
    sources = np.minimum(near_lines, lines - 1) * samples + np.clip(near_depths, 0, samples - 1)
    targets = np.broadcast_to(inside[:, None, None], sources.shape)
    matrix = sparse.csr_array(
        (weights.ravel().astype(np.float32), (targets.ravel(), sources.ravel().astype(int))),
        shape=(len(radius), lines * samples),
    )

    def convert(scans: list[UInt8[np.ndarray, "lines samples"]]) -> Float[np.ndarray, "frames height width"]:
        columns = np.stack([scan.ravel() for scan in scans], axis=1).astype(np.float32)
        return np.ascontiguousarray((matrix @ columns).T).reshape(len(scans), window.height, window.width)

    return convert
