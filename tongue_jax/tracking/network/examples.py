"""Labelled frames as the network trains on them: about the speaker's tongue, with room to move."""

import dataclasses
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, UInt8

from tongue_jax.arrays import Array
from tongue_jax.geometry.fan import Fan
from tongue_jax.geometry.registration import transform
from tongue_jax.geometry.window import Window
from tongue_jax.tracking.landmarks import TONGUE
from tongue_jax.tracking.network.layers import HEIGHT, WIDTH

CANVAS_HEIGHT, CANVAS_WIDTH = 208, 256
OVERSAMPLING = 1.5
# In lengths of the tongue: the window's width, and how far its centre lies below the tongue's.
WINDOW_WIDTH, WINDOW_DROP = 1.1, 0.158


class Examples(NamedTuple):
    """On the canvas. `fans` holds the apex, both radii and the half angle.

    `landmarks` are all finite, and `labelled` weighs each from 0 to 1: across the contour, and along it.
    """

    canvases: UInt8[Array, "*examples height width"]
    landmarks: Float[Array, "*examples landmarks 2"]
    labelled: Float[Array, "*examples landmarks 2"]
    fans: Float[Array, "*examples 5"]
    has_tongue: Bool[Array, "*examples"]


def window_about(landmarks: Float[np.ndarray, "frames landmarks 2"], flips: tuple[int, int]) -> Window:
    """The one window that suits a speaker. `flips` are -1 where the tip is on the left, or the fan hangs."""
    tongue = landmarks[:, 1:TONGUE]  # the vallecula is seldom seen, and often not labelled
    length = float(np.mean(np.linalg.norm(np.diff(tongue, axis=1), axis=2).sum(1)))
    centre_x, centre_y = tongue.mean((0, 1)).tolist()
    step = WINDOW_WIDTH * length / WIDTH
    return Window(
        centre_x, centre_y + flips[1] * WINDOW_DROP * length, flips[0] * step, flips[1] * step, WIDTH, HEIGHT
    )


def canvas_about(window: Window) -> Window:
    step_x, step_y = window.step_x / OVERSAMPLING, window.step_y / OVERSAMPLING
    return dataclasses.replace(window, step_x=step_x, step_y=step_y, width=CANVAS_WIDTH, height=CANVAS_HEIGHT)


def make_examples(
    canvas: Window,
    pictures: Float[np.ndarray, "frames height width"],
    landmarks: Float[np.ndarray, "frames landmarks 2"],
    labelled: Float[np.ndarray, "frames landmarks 2"],
    fan: Fan,
) -> Examples:
    """From the canvas's pictures, and landmarks in the frame's pixels. No label at all means no tongue."""
    to_canvas = np.linalg.inv(canvas.to_frame)
    radii = np.array([fan.inner_radius, fan.outer_radius]) / abs(canvas.step_x)
    fans = np.tile([*transform(to_canvas, fan.apex), *radii, fan.half_angle], (len(pictures), 1))
    return Examples(
        pictures.round().clip(0, 255).astype(np.uint8),
        np.asarray(transform(to_canvas, landmarks), np.float32),
        labelled.astype(np.float32),
        fans.astype(np.float32),
        np.asarray(labelled.any((1, 2))),
    )


def joined(parts: list[Examples]) -> Examples:
    return Examples(*(np.concatenate(arrays) for arrays in zip(*parts, strict=True)))
