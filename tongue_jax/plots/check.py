"""The picture for checking a recording by eye: sample frames, then movement and quality over time.

It is drawn with Pillow, since importing Matplotlib would take longer than tracking a short recording.
"""

import functools

import numpy as np
from jaxtyping import Float
from PIL import Image, ImageDraw, ImageFont

from tongue_jax.geometry.splines import unbroken_runs
from tongue_jax.plots.palette import BLACK, COLOURS, GREY, PALE, SERIES, blank

COLUMNS = 4
WIDTH, HEADER, PLOTS = 1280, 46, 330
LEFT, RIGHT = 60, WIDTH - 20
KEY = "Red: seen in the image. Blue dots: inferred. Ring: the tip. Yellow: the fan."
_font = functools.cache(ImageFont.load_default)


def check_picture(
    title: str,
    panels: list[Image.Image],
    frames: Float[np.ndarray, " frames"],
    times: Float[np.ndarray, " frames"] | None,
    heights: dict[str, np.ndarray],
    unit: str,
    quality: Float[np.ndarray, " frames"],
) -> Image.Image:
    """Without `times`, frames are plotted as separate dots."""
    panel_width, panel_height = panels[0].size
    top = HEADER + -(-len(panels) // COLUMNS) * panel_height
    page = blank(WIDTH, top + PLOTS)
    for index, panel in enumerate(panels):
        row, column = divmod(index, COLUMNS)
        page.paste(panel, (column * panel_width, HEADER + row * panel_height))
    draw = ImageDraw.Draw(page)
    _write(page, 10, 4, title, size=18)
    _write(page, 10, 27, KEY)

    clock = frames if times is None else times
    across, gaps = _Axis(clock, LEFT, RIGHT), np.flatnonzero(np.diff(frames) > 1) + 1
    for tick in across.ticks(12):
        _write(page, float(across(tick)), top + 296, f"{tick:g}", anchor="mt")
    _write(page, WIDTH / 2, top + 312, "frame" if times is None else "time (s)", anchor="mt")
    plots = {
        f"distance from the apex ({unit})": (
            heights,
            _Axis(np.array([*heights.values()]), top + 205, top + 24),
        ),
        "quality": ({"": quality}, _Axis(np.array([0.0, 1]), top + 290, top + 228)),
    }
    for label, (series, up) in plots.items():
        _write(page, LEFT, up.end - 17, label)
        for tick in up.ticks((up.start - up.end) // 30):
            draw.line([LEFT, float(up(tick)), RIGHT, float(up(tick))], PALE)
            _write(page, LEFT - 6, float(up(tick)), f"{tick:g}", anchor="rm")
        draw.rectangle([LEFT, up.end, RIGHT, up.start], outline=GREY)
        for index, (name, values) in enumerate(series.items()):
            _write(page, LEFT + 220 + 50 * index, up.end - 17, name, SERIES[index])
            points = np.column_stack([across(clock), up(values)])
            _plot(draw, np.insert(points, gaps, np.nan, 0), SERIES[index], joined=times is not None)
    return page


def _write(
    page: Image.Image, x: float, y: float, text: str, colour: int = BLACK, size: int = 13, anchor: str = "la"
) -> None:
    patch, left, top = _lettering(text, colour, size, anchor)
    page.paste(patch, (round(x + left), round(y + top)))


@functools.lru_cache(256)
def _lettering(text: str, colour: int, size: int, anchor: str) -> tuple[Image.Image, int, int]:
    """Pillow smooths letters only in full colour. Most of them are the same for every recording."""
    left, top, right, bottom = map(int, _font(size).getbbox(text, anchor=anchor))
    patch = Image.new("RGB", (right - left, bottom - top), "white")
    ImageDraw.Draw(patch).text((-left, -top), text, tuple(COLOURS[colour].tolist()), _font(size), anchor)
    return patch.quantize(palette=blank(1, 1), dither=Image.Dither.NONE), left, top


class _Axis:
    """Takes the range of some values, with a little room, to the pixels from `start` to `end`."""

    def __init__(self, values: np.ndarray, start: int, end: int) -> None:
        shown = values[np.isfinite(values)] if np.isfinite(values).any() else np.zeros(1)
        room = 0.02 * float(np.ptp(shown)) or 1.0
        self.low, self.high, self.start, self.end = shown.min() - room, shown.max() + room, start, end

    def __call__(self, values: np.ndarray | float) -> np.ndarray:
        return np.asarray(self.start + (values - self.low) / (self.high - self.low) * (self.end - self.start))

    def ticks(self, most: int) -> list[float]:
        least = (self.high - self.low) / (most + 1)
        step = min(
            size for size in 10 ** np.floor(np.log10(least)) * np.array([1, 2, 5, 10]) if size >= least
        )
        return (np.arange(np.ceil(self.low / step), self.high / step) * step + 0.0).tolist()


def _plot(
    draw: ImageDraw.ImageDraw, points: Float[np.ndarray, "frames 2"], colour: int, joined: bool
) -> None:
    """Every frame is drawn, so that a single bad one still shows. Frames without a tongue leave gaps."""
    for run in (points[stretch] for stretch in unbroken_runs(points)):
        if joined and len(run) > 1:
            draw.line(run.ravel().tolist(), colour)
        else:
            for point in run.tolist():
                draw.circle(point, 2, colour)
