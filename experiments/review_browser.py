"""The review page in headless Chromium, for its tests, its benchmark and its picture."""

import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from playwright.sync_api import Browser, Page, sync_playwright

LAPTOP = {"width": 1366, "height": 680}
BITS, STRIP = 20, 16
# Keep the browser from calling its makers.
FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@contextmanager
def chromium() -> Iterator[Browser]:
    """The one on PATH, or else Playwright's own."""
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=FLAGS)


@contextmanager
def review_server(
    folder: Path, *options: object, program: tuple[str, str] = ("-m", "tongue_jax")
) -> Iterator[tuple[str, subprocess.Popen]]:
    """The address that `tongue-jax review` prints, and its process, which is killed at the end."""
    line = [sys.executable, *program, "review", folder, "--no-browser", *options]
    with subprocess.Popen(list(map(str, line)), stdout=subprocess.PIPE, text=True) as process:
        try:
            yield re.findall(r"http://\S+", process.stdout.readline())[0], process
        finally:
            process.kill()


def wait_for_frame(page: Page, frame: int) -> None:
    page.wait_for_selector(f'#stage[data-frame="{frame}"]')


def contour_on_screen(page: Page) -> dict | None:
    """Its `points` in the recording's pixels, their `spots` in the window, and which are `visible`."""
    return page.evaluate("""async () => {
        const { contour } = await import("./static/state.js");
        const { toScreen } = await import("./static/camera.js");
        await new Promise(requestAnimationFrame);
        const { x, y } = document.getElementById("stage").getBoundingClientRect();
        const spots = contour()?.points.map(toScreen).map(([left, top]) => [x + left, y + top]);
        return contour() && { ...contour(), spots };
    }""")


def numbered(frame: np.ndarray, number: int) -> np.ndarray:
    """With a strip below it that spells the number in black and white, lowest bit first."""
    bits = number >> (np.arange(frame.shape[1]) * BITS // frame.shape[1]) & 1
    return np.vstack([frame, np.tile(255 * bits, (STRIP, 1)).astype(np.uint8)])


def watch_stage(page: Page) -> None:
    """Note in `window.drawn`, at each drawing of a whole `numbered` frame, its number and its contour."""
    page.evaluate(
        """async ([bits, strip]) => {
        const { contour, onChange, state } = await import("./static/state.js");
        const { toScreen } = await import("./static/camera.js");
        const context = document.getElementById("stage").getContext("2d");
        window.drawn = [];
        onChange(() => {
            const { width, height } = state.recording;
            const places = Array.from({ length: bits }, (_, bit) => (width * (bit + 0.5)) / bits);
            const greys = places.map((x) => context.getImageData(...toScreen([x, height - strip / 2]), 1, 1));
            const number = greys.reduce((sum, { data }, bit) => sum + ((data[0] > 128) << bit), 0);
            window.drawn.push([number, contour()?.points ?? null]);
        });
    }""",
        [BITS, STRIP],
    )


def mismatches(page: Page, contours: np.ndarray) -> tuple[int, int]:
    """How many of the watched drawings had a contour other than their frame's, and how many there were."""
    drawn = page.evaluate("window.drawn")
    same = [
        np.allclose(points or np.nan, contours[number], 0, 1e-3, equal_nan=True) for number, points in drawn
    ]
    return same.count(False), len(same)


def stroke(page: Page, start: list[float], end: list[float]) -> None:
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end, steps=4)
    page.mouse.up()
