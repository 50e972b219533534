"""Folders of images, in natural order."""

import itertools
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from string import digits

import numpy as np
from jaxtyping import Float, UInt8
from natsort import natsorted, ns
from PIL import Image

from tongue_jax.arrays import BATCH, batched
from tongue_jax.errors import InputError, require
from tongue_jax.io.recording import Frame, Recording, grey_bytes, require_frame_size
from tongue_jax.io.recording_kinds import IMAGE_SUFFIXES
from tongue_jax.threads import cores

# Shorter runs of like names are more likely words or sounds than speakers.
LEAST_SERIES = 8


def images_in(folder: Path) -> list[Path]:
    """`img2` comes before `img10`. Hidden files, such as the `._` twins that macOS leaves, are skipped."""
    files = [file for file in folder.iterdir() if file.suffix.lower() in IMAGE_SUFFIXES]
    shown = sorted(file for file in files if not file.name.startswith("."))
    return natsorted(shown, key=lambda file: file.name, alg=ns.IGNORECASE)


class Images(Recording):
    def __init__(self, path: Path, files: list[Path]) -> None:
        require(files, f"{path} has no images ({', '.join(IMAGE_SUFFIXES)}). Check the folder.")
        self.path, self.files, self.frame_count = path, files, len(files)
        self.height, self.width = _read(files[0]).shape

    def times(self) -> Float[np.ndarray, " frames"]:
        return np.full(self.frame_count, np.nan)

    def frames(self) -> Iterator[Frame]:
        return self.frames_at(range(self.frame_count))

    def series(self) -> list[Recording]:
        """Runs of names that differ only in their final number, such as anna-1.png to anna-20.png."""
        runs = [list(run) for _, run in itertools.groupby(self.files, lambda file: file.stem.rstrip(digits))]
        if np.median([len(run) for run in runs]) < LEAST_SERIES:
            return [self]
        return [Images(self.path, run) for run in runs]

    def frames_at(self, numbers: Sequence[int]) -> Iterator[Frame]:
        with ThreadPoolExecutor(cores()) as pool:
            for batch in batched(iter(numbers), BATCH):
                yield from pool.map(self._frame, batch)

    def _frame(self, number: int) -> Frame:
        self._require_frame(number, self.frame_count)
        file = self.files[number]
        pixels = _read(file)
        require(
            pixels.shape == (self.height, self.width),
            f"{file} differs in size from {self.files[0].name}. Give each recording its own folder.",
        )
        return Frame(pixels, image=file.name)


def _read(file: Path) -> UInt8[np.ndarray, "height width"]:
    try:
        with Image.open(file) as image:
            require_frame_size(file, image.height, image.width)
            stack = image.format == "TIFF" and getattr(image, "n_frames", 1) > 1
            require(not stack, f"{file} holds several frames. Save them as separate images, or as a video.")
            deep = image.mode.startswith(("I", "F"))
            return grey_bytes(np.asarray(image if deep else image.convert("L")))
    except (OSError, SyntaxError, Image.DecompressionBombError) as error:
        raise InputError(
            f"{file} is cut off, damaged or not an image. Copy it again, or remove it."
        ) from error
