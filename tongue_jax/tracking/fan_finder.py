"""Finding the probe's fan among a scanner's menus, text and surround."""

import dataclasses

import numpy as np
from jaxtyping import Bool, Float
from scipy import ndimage

from tongue_jax.geometry.fan import Fan, sector_margin

# In grey levels. Compression makes a still surround flicker by a little less.
FLICKER = 2.0
FLOOR_CONTRAST = 6.0


def find_fans(pictures: Float[np.ndarray, "frames height width"]) -> list[Fan]:
    """The fans in a few frames about 300 pixels wide: none, one, or two from left to right."""
    mean = pictures.mean(0)
    parts = _echo_parts(mean, _flicker(pictures, mean))
    if len(parts) != 1:
        return sorted((_fit(part)[0] for part in parts), key=lambda fan: fan.apex_x)
    whole, area = _fit(parts[0])
    if outlined := _outlined(mean, parts[0]):
        return [outlined]
    return _touching_pair(parts[0], whole, area) or [whole]


def _flicker(
    pictures: Float[np.ndarray, "frames height width"], mean: Float[np.ndarray, "height width"]
) -> Float[np.ndarray, "height width"]:
    """Each pixel's deviation. Where only two or three pictures differ, many pixels agree by chance."""
    deviation = np.sqrt(sum(np.square(picture - mean) for picture in pictures) / len(pictures))
    changes = (pictures[:, ::4, ::4] - mean[::4, ::4]).reshape(len(pictures), -1)
    variances = np.linalg.eigvalsh(changes @ changes.T)
    return (
        ndimage.uniform_filter(deviation, 3) if variances[-2:].sum() > 0.95 * variances.sum() else deviation
    )


def _outlined(
    mean: Float[np.ndarray, "height width"], echoes: Bool[np.ndarray, "height width"]
) -> Fan | None:
    """A fan that stands out whole from black, where its echoes alone are too sparse to show its shape."""
    parts, _ = ndimage.label(_without_thin_parts((mean > FLOOR_CONTRAST) & (mean < 250) | echoes))
    lit = parts == np.bincount(parts[echoes]).argmax()
    if lit.sum() < 1.15 * echoes.sum() or lit.mean() > 0.8:
        return None
    fan, area = _fit(lit)
    return fan if fan.half_angle > 0.5 and 0.93 * area < lit.sum() < 1.05 * area else None


def _echo_parts(
    mean: Float[np.ndarray, "height width"], deviation: Float[np.ndarray, "height width"]
) -> list[Bool[np.ndarray, "height width"]]:
    """The large regions that show echoes, or the even grey between them."""
    live = _without_thin_parts(deviation > FLICKER)
    if live.mean() < 0.01:  # one still frame: speckle is all there is to go by
        grain = np.abs(mean - ndimage.median_filter(mean, 3))
        live = _without_thin_parts(ndimage.uniform_filter((grain > 0.5).astype(float), 3) > 0.2)
    seeds = [part for part in _large_parts(live) if part.mean() > 0.005]
    return [_with_floor(seed, live, mean) for seed in seeds]


def _with_floor(
    seed: Bool[np.ndarray, "height width"],
    live: Bool[np.ndarray, "height width"],
    mean: Float[np.ndarray, "height width"],
) -> Bool[np.ndarray, "height width"]:
    """Add the still, dark grey that many scanners show where there is no echo."""
    box = ndimage.find_objects(seed.astype(np.int8))[0]
    corners = np.ix_(
        *(np.r_[: (side.stop - side.start) // 8, -((side.stop - side.start) // 8) : 0] for side in box)
    )
    outside = mean[box][corners][~ndimage.binary_dilation(live)[box][corners]]
    if not len(outside):
        return seed
    floor = (np.abs(mean - np.median(outside)) > FLOOR_CONTRAST) & (mean < np.median(mean[seed]))
    parts, _ = ndimage.label(_without_thin_parts(seed | floor))
    grown = parts == np.bincount(parts[seed]).argmax()
    # A dark panel that the fan merely touches is far emptier than any fan.
    return grown if grown.sum() < 2.5 * seed.sum() else seed


def _without_thin_parts(mask: Bool[np.ndarray, "height width"]) -> Bool[np.ndarray, "height width"]:
    return _spread(~_spread(~mask))


def _spread(mask: Bool[np.ndarray, "height width"]) -> Bool[np.ndarray, "height width"]:
    """Dilation by a square of 7 pixels, in a tenth of the time that SciPy's filters take."""
    mask = mask.copy()
    for lines in (mask, mask.T):
        for step in (1, 2):
            before = lines.copy("K")
            lines[step:] |= before[:-step]
            lines[:-step] |= before[step:]
    return mask


def _large_parts(mask: Bool[np.ndarray, "height width"]) -> list[Bool[np.ndarray, "height width"]]:
    """The largest connected part, and the second if it stands beside it and is much the same size."""
    parts, count = ndimage.label(mask)
    sizes = np.bincount(parts.ravel(), minlength=3)[1:]
    first, second = (parts == label + 1 for label in np.argsort(-sizes)[:2])
    beside = not (first.any(0) & second.any(0)).any()
    return [first, second] if count > 1 and beside and second.sum() > 0.5 * first.sum() else [first]


def _touching_pair(mask: Bool[np.ndarray, "height width"], whole: Fan, area: float) -> list[Fan]:
    """Two fans, if they explain the mask's halves much better than one explains the whole."""
    if mask.sum() > 0.9 * area:
        return []
    columns = np.flatnonzero(mask.any(0))
    on_left = np.arange(mask.shape[1]) < (columns[0] + columns[-1]) / 2
    (left, left_area), (right, right_area) = _fit(mask & on_left), _fit(mask & ~on_left)
    apart = right.apex_x - left.apex_x > 0.35 * len(columns) and left.upright == right.upright
    open_wide = min(left.half_angle, right.half_angle) > 0.4
    return [left, right] if apart and open_wide and left_area + right_area < 0.93 * area else []


def _fit(mask: Bool[np.ndarray, "height width"]) -> tuple[Fan, float]:
    """The smallest sector around the mask, upright unless it is clearly smaller upside down."""
    upright, area = _smallest_sector(mask)
    if mask.sum() > 0.98 * area:  # no sector around it can be clearly smaller
        return upright, area
    flipped, flipped_area = _smallest_sector(mask[::-1])
    if flipped_area > (0.97 if mask.sum() > 0.95 * flipped_area else 0.9) * area:
        return upright, area
    return dataclasses.replace(flipped, apex_y=len(mask) - 1 - flipped.apex_y, upright=False), flipped_area


def _smallest_sector(mask: Bool[np.ndarray, "height width"]) -> tuple[Fan, float]:
    """A coarse-to-fine search for the apex. Area counts only in the mask's box, as screens crop fans."""
    y, x = np.array(np.nonzero(mask & ~ndimage.binary_erosion(mask)), np.float32)
    width, height = np.ptp(x) + 1, np.ptp(y) + 1
    shares = (np.arange(32, dtype=np.float32) + 0.5) / 32
    grid_x, grid_y = (
        axis.ravel() for axis in np.meshgrid(x.min() + shares * width, y.min() + shares * height)
    )
    softness = max(width, height) / 32
    steps = np.stack(np.meshgrid(*[np.arange(-2, 3, dtype=np.float32)] * 2), -1).reshape(-1, 2)
    apex = np.array([x.min() + width / 2, y.max() + 0.25 * height], np.float32)
    spacing = np.array([0.06 * width, 0.12 * height], np.float32)
    for _ in range(8):
        trials = apex + steps * spacing
        across, depth = x - trials[:, :1], trials[:, 1:] - y
        radii = np.sqrt(np.sort(across**2 + depth**2))
        angles = np.sort(np.abs(np.arctan2(across, depth)))
        # A few border pixels may stay outside: markers and text touch the fan.
        spare = len(x) // 50
        sizes = np.stack([radii[:, spare // 4], radii[:, -1 - spare], angles[:, -1 - spare].clip(0, 1.55)])
        margins = sector_margin(grid_x - trials[:, :1], trials[:, 1:] - grid_y, sizes[..., None])
        areas = np.clip(0.5 + margins / softness, 0, 1).mean(1) * width * height
        areas[angles[:, -1 - spare] > 1.55] = np.inf
        best = areas.argmin()
        apex, spacing = trials[best], spacing * 0.55
    return Fan(*apex.tolist(), *sizes[:, best].tolist()), float(areas[best])
