"""A first look at a recording: where its fan is, and a few frames to set a tracker up on."""

import dataclasses
import math
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float

from tongue_jax.errors import InputError, require
from tongue_jax.geometry.fan import Fan, fan_mask
from tongue_jax.geometry.registration import transform
from tongue_jax.geometry.window import Window
from tongue_jax.io.recording import Recording
from tongue_jax.tracking.fan_finder import find_fans
from tongue_jax.workflows.options import listed_numbers

SAMPLE_FRAMES = 32
FINDER_SIDE = 320


@dataclass(frozen=True)
class Scene:
    """`fan` is None where nothing looks like ultrasound. `sample` holds some frames' stored pixels.

    `corners` are the top left and bottom right of the part of the frame that counts.
    """

    fan: Fan | None
    sample: list[np.ndarray]
    corners: Float[np.ndarray, "2 2"]

    @property
    def sector(self) -> Fan:
        """The fan, or else one that is likely for a picture cropped to its inside."""
        (left, top), (right, bottom) = self.corners.tolist()
        height = bottom - top
        return self.fan or Fan((left + right) / 2, bottom + 0.1 * height, 0.0, 1.1 * height, 1.5)

    def margin(self, points: Float[np.ndarray, "*shape 2"]) -> Float[np.ndarray, "*shape"]:
        """How far inside both the fan and the corners each point lies."""
        (left, top), (right, bottom), x, y = *self.corners, points[..., 0], points[..., 1]
        framed = np.minimum(np.minimum(x - left, right - x), np.minimum(y - top, bottom - y))
        return framed if self.fan is None else np.minimum(framed, self.fan.margin(points))

    def inside(self, window: Window) -> Float[np.ndarray, "height width"]:
        """1 on the window's samples that show ultrasound, and 0 on the others."""
        return np.asarray(fan_mask(self.margin(window.points()) / abs(window.step_x)), np.float32)


def survey(recording: Recording, given_fan: str | None = None, region: str | None = None) -> Scene:
    """Find the fan, within `region` if given, unless it is known already. See `TrackOptions`."""
    sample = [frame.pixels for frame in recording.sample(SAMPLE_FRAMES)]
    fan = recording.fan if given_fan is None else _fan_from(given_fan, recording)
    if fan is None:
        corners = _corners(recording, region)
        fans = _fans_within(recording, sample, corners)
        if len(fans) == 1 and region is None and 2 * fans[0].outer_radius < np.ptp(corners[:, 0]):
            # A small fan on a large screen was seen too coarsely.
            outline = fans[0].outline()
            spare = 0.2 * fans[0].outer_radius
            corners = np.clip([outline.min(0) - spare, outline.max(0) + spare], *corners)
            fans = _fans_within(recording, sample, corners)
        if len(fans) > 1:
            middle = round((fans[0].apex_x + fans[1].apex_x) / 2 / recording.pixel_aspect)
            right, bottom = round(recording.width / recording.pixel_aspect), recording.height
            raise InputError(
                f"{recording.path} shows two fans. Which is the side view of the tongue? For the left one "
                f"pass --region 0,0,{middle},{bottom}; for the right, --region {middle},0,{right},{bottom}."
            )
        fan = fans[0] if fans else None
    scene = Scene(fan, sample, _corners(recording, region))
    recording.mm_per_pixel = recording.scale_at(scene.sector.outline().clip(*scene.corners).mean(0))
    return scene


def fan_as_text(fan: Fan, recording: Recording) -> str:
    """As `--fan` takes it."""
    values = [*recording.stored(fan.apex), fan.inner_radius, fan.outer_radius, 2 * np.degrees(fan.half_angle)]
    return ",".join(f"{value:.1f}" for value in values)


def _fan_from(text: str, recording: Recording) -> Fan:
    x, y, inner, outer, opening = listed_numbers(text, "--fan", "x,y,inner radius,outer radius,degrees")
    fan = Fan(
        x * recording.pixel_aspect, y, inner, outer, math.radians(opening) / 2, y > recording.height / 2
    )
    coarse = Window.whole(recording.height, recording.width, recording.height / 24)
    require(
        0 <= inner < outer and 10 <= opening <= 180 and (fan.margin(coarse.points()) > 0).any(),
        f"--fan {text} is no fan in {recording.path}. The inner radius must be below the outer, and the "
        "opening from 10 to 180 degrees.",
    )
    return fan


def _corners(recording: Recording, region: str | None) -> Float[np.ndarray, "2 2"]:
    whole = np.array([[0.0, 0.0], [recording.width - 1, recording.height - 1]])
    if region is None:
        return whole
    sides = listed_numbers(region, "--region", "left,top,right,bottom")
    corners = np.clip(recording.square(np.reshape(sides, (2, 2))), *whole)
    require(
        (corners[1] - corners[0] >= 16).all(),
        f"--region leaves too little of {recording.path}, which is {recording.width} x {recording.height} "
        "pixels. Give left,top,right,bottom in pixels.",
    )
    return corners


def _fans_within(
    recording: Recording, sample: list[np.ndarray], corners: Float[np.ndarray, "2 2"]
) -> list[Fan]:
    extent = corners[1] - corners[0] + 1
    step = float(extent.max() / FINDER_SIDE)
    (centre_x, centre_y), (width, height) = (
        corners.mean(0).tolist(),
        (extent / step + 1e-6).astype(int).tolist(),
    )
    window = Window(centre_x, centre_y, step, step, width, height)

    def in_frame(fan: Fan) -> Fan:
        apex_x, apex_y = np.asarray(transform(window.to_frame, fan.apex)).tolist()
        inner, outer = fan.inner_radius * step, fan.outer_radius * step
        return dataclasses.replace(fan, apex_x=apex_x, apex_y=apex_y, inner_radius=inner, outer_radius=outer)

    return [in_frame(fan) for fan in find_fans(recording.cutter(window)(sample))]
