"""What a run gathers, as it streams, for checking by eye: a picture, and an overlay video."""

import itertools
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from jaxtyping import Float, Int
from PIL import Image

from tongue_jax.arrays import BATCH, batched
from tongue_jax.geometry.registration import transform
from tongue_jax.geometry.window import Window
from tongue_jax.io.recording import Frame, Recording
from tongue_jax.plots.check import check_picture
from tongue_jax.plots.overlay import draw_contour
from tongue_jax.workflows.result import Tracking
from tongue_jax.workflows.scene import Scene
from tongue_jax.workflows.setup import Setup

PANELS, PANEL_SIZE = 8, (320, 240)
FOLLOWED = {"root": 0.25, "body": 0.55, "blade": 0.85}
MAX_OVERLAY_WIDTH = 960
STILLS_A_SECOND = 5.0


def _in_window(recording: Recording, window: Window, points: np.ndarray) -> np.ndarray:
    return np.asarray(transform(np.linalg.inv(window.to_frame), recording.square(points)))


class CheckPicture:
    """Keeps a few frames with their contours, and six numbers for every frame."""

    def __init__(self, recording: Recording, chosen: Int[np.ndarray, " frames"] | None) -> None:
        self._recording = recording
        # The first frame is shown only if panels are left over, as when a header overstates the length.
        shares = np.r_[0, (np.arange(PANELS) + 0.5) / PANELS]
        places = (shares * (recording.frame_count if chosen is None else len(chosen))).astype(int)
        self._wanted = set((places if chosen is None else chosen[places]).tolist())
        self._pixels: dict[int, np.ndarray] = {}
        self._panels: dict[int, Image.Image] = {}
        self._series: list[np.ndarray] = []

    @property
    def quality(self) -> Float[np.ndarray, " frames"]:
        return np.concatenate([part[:, 1] for part in self._series])

    @property
    def heights(self) -> Float[np.ndarray, "frames followed"]:
        """The distance in pixels of a few points from the fan's apex."""
        return np.concatenate([part[:, 3:] for part in self._series])

    def keep_if_shown(self, number: int, frame: Frame) -> None:
        if number in self._wanted:
            self._pixels[number] = frame.pixels.copy()

    def add(self, part: Tracking, scene: Scene) -> None:
        points = (np.array(list(FOLLOWED.values())) * (part.contours.shape[1] - 1)).round().astype(int)
        heights = part.setup.fan.polar(self._recording.square(part.contours[:, points]))[0]
        self._series.append(
            np.column_stack([part.times, part.quality, part.frames, heights]).astype(np.float32)
        )
        rows = np.flatnonzero(np.isin(part.frames, list(self._pixels)))
        if len(rows):
            self._draw_panels(part, rows, scene)

    def _draw_panels(self, part: Tracking, rows: np.ndarray, scene: Scene) -> None:
        recording, outline = self._recording, part.setup.fan.outline()
        window = Window.around(outline.clip(*scene.corners), *PANEL_SIZE)
        border = np.asarray(transform(np.linalg.inv(window.to_frame), outline))
        pixels = [self._pixels.pop(int(part.frames[row])) for row in rows]
        for row, picture in zip(rows, recording.cutter(window)(pixels), strict=True):
            caption = f"{part.images[row] or f'frame {part.frames[row]}'}, quality {part.quality[row]:.2f}"
            contour = _in_window(recording, window, part.contours[row])
            self._panels[int(part.frames[row])] = draw_contour(
                picture, contour, part.visible[row], caption, border
            )

    def save(self, path: Path, setup: Setup, linked: bool) -> None:
        recording, panels = self._recording, list(self._panels.values())[-PANELS:]
        scale = f"{setup.mm_per_pixel:.3g} mm a pixel" if setup.mm_per_pixel else "scale unknown"
        times, _, frames = np.concatenate([part[:, :3] for part in self._series]).T
        check_picture(
            f"{recording.name}: tip on the {setup.tip}, {scale}",
            panels,
            frames,
            times if linked and np.isfinite(times).all() else None,
            dict(zip(FOLLOWED, self.heights.T * (setup.mm_per_pixel or 1), strict=True)),
            "mm" if setup.mm_per_pixel else "px",
            self.quality,
        ).save(path, "png", compress_level=1, compress_type=zlib.Z_RLE)


@contextmanager
def overlay_video(
    path: Path, recording: Recording, chosen: Int[np.ndarray, " frames"] | None, frame_rate: float | None
) -> Iterator[Callable]:
    """Yields a function that draws each stretch of contours on its frames, which it reads a second time."""
    from tongue_jax.io.video_writer import video_writer

    window = Window.whole(recording.height, recording.width, max(recording.width / MAX_OVERLAY_WIDTH, 1.0))
    cut = recording.cutter(window)
    frames = recording.frames() if chosen is None else recording.frames_at(chosen.tolist())
    with video_writer(path, frame_rate or recording.frame_rate or STILLS_A_SECOND, rough=True) as write:

        def add(part: Tracking) -> None:
            contours = _in_window(recording, window, part.contours)
            groups = batched(itertools.islice(frames, len(part)), BATCH)
            pictures = itertools.chain.from_iterable(
                cut([frame.pixels for frame in group]) for group in groups
            )
            for row, picture in enumerate(pictures):
                drawn = draw_contour(picture, contours[row], part.visible[row], str(part.frames[row]))
                write(np.asarray(drawn.convert("RGB")))

        yield add
