"""Other speakers, probes and scanners, made up from one labelled frame."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Float, Int

from tongue_jax.arrays import Array
from tongue_jax.geometry.fan import fan_mask, sector_margin
from tongue_jax.geometry.sampling import blur_matrix, sample_image
from tongue_jax.linear import solve_positive
from tongue_jax.solvers import masked_ridge
from tongue_jax.tracking.landmarks import TONGUE
from tongue_jax.tracking.network.evidence import standardise
from tongue_jax.tracking.network.examples import CANVAS_HEIGHT, CANVAS_WIDTH, OVERSAMPLING, Examples
from tongue_jax.tracking.network.layers import HEIGHT, NO_TONGUE, TIP_LEFT, TIP_RIGHT, WIDTH

MIDDLE = np.array([WIDTH - 1, HEIGHT - 1], np.float32) / 2
CANVAS_MIDDLE = np.array([CANVAS_WIDTH - 1, CANVAS_HEIGHT - 1], np.float32) / 2
OFFSETS = np.mgrid[:WIDTH, :HEIGHT].T.astype(np.float32) - MIDDLE
POOL = 160
BLENDED_SHARE = 0.5
MIRRORED_SHARE, ERASED_SHARE, BADLY_FRAMED_SHARE = 0.08, 0.05, 0.15


class View(NamedTuple):
    """A standardised window with its landmarks, and which of the network's classes it belongs to."""

    picture: Float[Array, "*views height width"]
    landmarks: Float[Array, "*views landmarks 2"]
    labelled: Float[Array, "*views landmarks 2"]
    kind: Int[Array, "*views"]


class Luck(NamedTuple):
    """A view's random numbers. NumPy draws them, many times faster than JAX does on a CPU."""

    uniform: Float[Array, "*views pool"]
    normal: Float[Array, "*views pool"]
    noise: Float[Array, "*views height width"]

    @classmethod
    def draw(cls, random: np.random.Generator, views: int) -> "Luck":
        normal = random.standard_normal((views, POOL), np.float32).clip(-3, 3)
        noise = (random.random((views, HEIGHT, WIDTH), np.float32) - 0.5) * 12**0.5
        return cls(random.random((views, POOL), np.float32), normal, noise)


class _Dice:
    """Deals out one view's `Luck`."""

    def __init__(self, luck: Luck) -> None:
        self._uniform, self._normal, self._used = luck.uniform, luck.normal, 0

    def _take(self, pool: Array, shape: tuple[int, ...]) -> Array:
        start, self._used = self._used, self._used + int(np.prod(shape))
        return pool[start : self._used].reshape(shape)

    def normal(self, *shape: int) -> Array:
        return self._take(self._normal, shape)

    def between(self, low: float, high: float) -> Array:
        return low + (high - low) * self._take(self._uniform, ())

    def chance(self, share: Float[Array, ""] | float) -> Array:
        return self.between(0, 1) < share

    def field(self, rows: int, columns: int) -> Float[Array, "height width"]:
        """Smooth noise of about unit size, with this many bumps each way."""
        return _bumps(HEIGHT, rows) @ self.normal(rows, columns) @ _bumps(WIDTH, columns).T


def _bumps(size: int, count: int) -> Float[np.ndarray, "size count"]:
    distance = np.linspace(0, count - 1, size)[:, None] - np.arange(count)
    return np.exp(-np.minimum(distance**2 / 0.7, 20)).astype(np.float32)


def in_window(points: Float[Array, "*shape 2"]) -> Float[Array, "*shape 2"]:
    return (points - CANVAS_MIDDLE) / OVERSAMPLING + MIDDLE


def plain_view(example: Examples) -> View:
    """The example's own window, unaltered."""
    sources = CANVAS_MIDDLE + OVERSAMPLING * OFFSETS
    margin = sector_margin(
        sources[..., 0] - example.fans[0], example.fans[1] - sources[..., 1], example.fans[2:]
    )
    picture = sample_image(example.canvases.astype(jnp.float32), sources)
    kind = jnp.where(example.has_tongue, TIP_RIGHT, NO_TONGUE)
    return View(
        standardise(picture, fan_mask(margin / OVERSAMPLING)),
        in_window(example.landmarks),
        example.labelled,
        kind,
    )


def augment(
    example: Examples,
    partner: Examples,
    luck: Luck,
    strength: Float[Array, ""] | float = 1.0,
    erased_share: Float[Array, ""] | float = ERASED_SHARE,
) -> View:
    """A random view of an example, perhaps blended with a partner. `strength` scales the changes."""
    dice, noise = _Dice(luck), luck.noise
    sources, landmarks = _warp(dice, example.landmarks, strength)
    picture = sample_image(example.canvases.astype(jnp.float32), sources) / 255
    across, depth = sources[..., 0] - example.fans[0], example.fans[1] - sources[..., 1]
    radius = jnp.sqrt(across**2 + depth**2)
    height = _height_over_tongue(across, depth, example) / OVERSAMPLING
    inside = fan_mask(sector_margin(across, depth, example.fans[2:]) / OVERSAMPLING)

    # Landmarks correspond only where people have placed them along the contour too.
    blended = dice.chance(BLENDED_SHARE) & (example.labelled[5, 1] * partner.labelled[5, 1] == 1)
    shift = partner.landmarks - example.landmarks
    picture = jax.lax.cond(
        blended, lambda: _blend(dice, picture, inside, partner, sources, landmarks, shift), lambda: picture
    )
    erased = dice.chance(erased_share)
    picture = jax.lax.cond(
        erased, lambda: _without_tongue(dice, picture, inside, height, noise), lambda: picture
    )
    picture = _other_look(dice, picture, inside, height, radius / example.fans[3], noise, strength)
    inside = _other_fan(dice, across, depth, example, inside)
    picture = standardise(255 * picture, inside)
    mirrored = dice.chance(MIRRORED_SHARE)
    kind = jnp.where(erased | ~example.has_tongue, NO_TONGUE, jnp.where(mirrored, TIP_LEFT, TIP_RIGHT))
    return View(
        jnp.where(mirrored, picture[:, ::-1], picture),
        landmarks,
        example.labelled * (kind == TIP_RIGHT),
        kind,
    )


def _warp(
    dice: _Dice, landmarks: Float[Array, "landmarks 2"], strength: Float[Array, ""] | float
) -> tuple[Float[Array, "height width 2"], Float[Array, "landmarks 2"]]:
    """Where each sample of the view lies on the canvas, and where the landmarks lie in the view."""
    # The search for a speaker's window starts from poor guesses.
    spread = strength * jnp.where(dice.chance(BADLY_FRAMED_SHARE), 2.5, 1.0)
    turn, size = 0.11 * strength * dice.normal(), jnp.exp(0.055 * spread * dice.normal())
    cos, sin = jnp.cos(turn), jnp.sin(turn)
    linear = size * jnp.array([[cos, -sin], [sin, cos]]) @ (jnp.eye(2) + 0.035 * strength * dice.normal(2, 2))
    shift = 2.3 * spread * dice.normal(2)
    bend = 1.8 * strength * jnp.stack([dice.field(4, 5), dice.field(4, 5)])

    def mapped(offsets: Array, bent: Array) -> Array:
        x, y = offsets[..., 0] + bent[0], offsets[..., 1] + bent[1]
        middle = CANVAS_MIDDLE + OVERSAMPLING * shift
        rows = OVERSAMPLING * linear
        return jnp.stack([x * rows[axis, 0] + y * rows[axis, 1] + middle[axis] for axis in range(2)], -1)

    straight = ((landmarks - CANVAS_MIDDLE) / OVERSAMPLING - shift) @ _inverse(linear).T + MIDDLE
    found = straight
    for _ in range(6):  # the bend is smooth, so its inverse is a fixed point
        found = straight - jax.vmap(sample_image, (0, None), 1)(bend, found)
    return mapped(OFFSETS, bend), found


def _blend(
    dice: _Dice,
    picture: Array,
    inside: Array,
    partner: Examples,
    sources: Array,
    landmarks: Array,
    shift: Array,
) -> Array:
    """A speaker who never was: patches of a partner's frame, bent so that its landmarks lie on ours."""

    def nearness(places: Array, axis: int) -> Array:
        return jnp.exp(-jnp.minimum(((places[:, None] - landmarks[:, axis]) / 28) ** 2, 20))

    kernel = nearness(landmarks[:, 0], 0) * nearness(landmarks[:, 1], 1) + 0.01 * jnp.eye(len(landmarks))
    weights = solve_positive(kernel, shift - shift.mean(0))
    down, across = nearness(jnp.arange(HEIGHT), 1), nearness(jnp.arange(WIDTH), 0).T
    x, y = (
        sources[..., axis] + shift[:, axis].mean() + (down * weights[:, axis]) @ across for axis in range(2)
    )
    other = sample_image(partner.canvases.astype(jnp.float32), jnp.stack([x, y], -1))
    shared = (sector_margin(x - partner.fans[0], partner.fans[1] - y, partner.fans[2:]) / 8 - 0.2).clip(0, 1)
    other *= jnp.sum(shared * inside * picture) / (jnp.sum(shared * inside * other) + 1)
    return picture + shared * jax.nn.sigmoid(2.5 * dice.field(3, 3)) * (other - picture)


def _inverse(matrix: Float[Array, "2 2"]) -> Float[Array, "2 2"]:
    (a, b), (c, d) = matrix
    return jnp.array([[d, -b], [-c, a]]) / (a * d - b * c)


def _height_over_tongue(
    across: Float[Array, "height width"], depth: Float[Array, "height width"], example: Examples
) -> Float[Array, "height width"]:
    """Roughly how far along its beam each sample lies beyond the tongue's surface."""
    x, y = example.landmarks[:TONGUE, 0] - example.fans[0], example.fans[1] - example.landmarks[:TONGUE, 1]
    reach = jnp.sqrt(x**2 + y**2)
    radius = jnp.sqrt(across**2 + depth**2 + 1e-6)
    # A parabola in the beam's sine is near enough, and costs far less than following the contour.
    sines, beam = x / reach, across / radius
    (constant, linear, square), _ = masked_ridge(jnp.vander(sines, 3, True), reach, jnp.ones(TONGUE), 1e-4)
    beam = beam.clip(sines.min(), sines.max())
    return radius - (constant + beam * (linear + beam * square))


def _blurred(picture: Float[Array, "height width"], sigma: Array | float) -> Float[Array, "height width"]:
    return blur_matrix(HEIGHT, sigma) @ picture @ blur_matrix(WIDTH, sigma).T


def _without_tongue(dice: _Dice, picture: Array, inside: Array, height: Array, noise: Array) -> Array:
    """A probe that has lost contact, or air under the tongue: nothing returns from the surface."""
    lost = jax.nn.sigmoid((height + dice.between(12, 32)) / dice.between(1, 2.5))
    far = inside * (height > 8) + 1e-4
    level = dice.between(0.3, 1.1) * jnp.sum(far * picture) / far.sum()
    grain = picture - _blurred(picture, 0.8)
    empty = level * (1 + 0.1 * dice.field(3, 4)) + dice.between(0, 0.7) * (grain * (jnp.abs(height) > 6))
    return picture + lost * (empty + dice.between(0, 0.02) * noise - picture)


def _other_look(
    dice: _Dice,
    picture: Array,
    inside: Array,
    height: Array,
    depth: Array,
    noise: Array,
    strength: Float[Array, ""] | float,
) -> Array:
    """Another scanner's filters, gain curves and grey map."""
    smooth = _blurred(picture, dice.between(0.5, 1.3))
    picture += strength * dice.chance(0.5) * dice.between(-0.7, 1) * (smooth - picture)
    # Some scanners show a haze of reverberation beyond the surface, and others nothing at all.
    beyond = jax.nn.sigmoid((height - dice.between(4, 9)) / 1.5)
    gain = 0.16 * dice.field(4, 6) + 0.35 * dice.normal() * (depth - 0.6) + 0.25 * dice.normal() * beyond
    gain += dice.chance(0.3) * -jax.nn.relu(0.6 * dice.field(2, 9) - 0.3)
    picture = jnp.maximum(picture, 0) * jnp.exp(strength * gain)
    picture *= 1 + strength * dice.chance(0.5) * dice.between(0, 0.15) * noise
    mean = jnp.sum(inside * picture) / (inside.sum() + 1)
    picture -= strength * dice.chance(0.3) * dice.between(0, 0.9) * mean
    picture = picture.clip(1e-3, 1.2) ** jnp.exp(0.3 * strength * dice.normal())
    return jnp.minimum(picture * jnp.exp(0.15 * strength * dice.normal()), 1)


def _other_fan(dice: _Dice, across: Array, depth: Array, example: Examples, inside: Array) -> Array:
    """A narrower or shallower fan, which may hide the ends of the tongue."""
    inner, outer, half_angle = example.fans[2:]
    top = jnp.linalg.norm(example.landmarks[:TONGUE] - example.fans[:2], axis=1).max()
    size = jnp.stack(
        [
            inner + dice.chance(0.2) * dice.between(0, 15),
            jnp.where(dice.chance(0.2), top + dice.between(5, 25), outer),
            jnp.where(dice.chance(0.25), dice.between(0.55, 0.95), half_angle + 1),
        ]
    )
    size = size.at[2].min(1.55)
    return inside * fan_mask(sector_margin(across, depth, size) / OVERSAMPLING)
