"""How quickly the review page steps and seeks in a long video, and whether each contour is on its own frame.

Times run from the key press to the drawing, in headless Chromium. The video is simulated speech in H.264,
with a key frame every 250 frames. Run it on an idle machine.
"""

import tempfile
import time
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import polars as pl
from matplotlib.figure import Figure
from PIL import Image
from playwright.sync_api import Page
from review_browser import LAPTOP, chromium, mismatches, numbered, review_server, wait_for_frame, watch_stage

import tongue_jax as tj
from tongue_jax import lab

RATE, KEY_INTERVAL = Fraction(250, 3), 250
# Each move is [frame, key], or [frame, null] to type its number. Keys repeat 30 times a second.
TIME_MOVES = """async (moves) => {
    const [stage, input, times] = [document.getElementById("stage"), document.getElementById("frame"), []];
    for (const [frame, key] of moves) {
        const drawn = new Promise((resolve) => {
            const observer = new MutationObserver(() => {
                if (stage.dataset.frame === String(frame)) resolve(observer.disconnect());
            });
            observer.observe(stage, { attributes: true });
        });
        const start = performance.now();
        if (key) document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
        else Object.assign(input, { value: frame }).dispatchEvent(new Event("change"));
        await drawn;
        times.push(performance.now() - start);
        await new Promise((resolve) => setTimeout(resolve, key ? 33 - times.at(-1) : 100));
    }
    return times;
}"""


def tracked_video(folder: Path, frames: int, enlarge: int) -> Path:
    """The table of a looped utterance, each of whose frames shows its own number."""
    video, out = folder / f"{frames}x{enlarge}.mp4", folder / f"{frames}x{enlarge}"
    if not video.exists():
        size = (320 * enlarge, 240 * enlarge)
        loop = [np.asarray(Image.fromarray(frame).resize(size)) for frame in tj.simulate(120).frames]
        with av.open(video, "w") as container:
            options = {"preset": "veryfast", "g": str(KEY_INTERVAL), "sc_threshold": "0"}
            stream = container.add_stream("libx264", RATE, options)
            stream.codec_context.height, stream.codec_context.width = numbered(loop[0], 0).shape
            for number in range(frames):
                pixels = numbered(loop[number % len(loop)], number)
                container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "gray")))
            container.mux(stream.encode())
        tj.track_to_folder(video, out, region=f"0,0,{size[0] - 1},{size[1] - 1}")
    return out / f"{video.stem}.csv"


def timed(page: Page, moves: list) -> dict[str, float]:
    times = page.evaluate(TIME_MOVES, moves)
    return {
        "count": len(times),
        "median_ms": np.median(times),
        "99th_percentile_ms": np.quantile(times, 0.99),
        "greatest_ms": max(times),
    }


def measure(
    data: lab.Data, *, frames: int = 50_000, enlarge: int = 1, videos: str | None = None
) -> list[dict]:
    """At least 1,000 `frames`, of 320 x 240 times `enlarge`. The folder `videos` keeps them between runs."""
    random, middle = np.random.default_rng(0), frames // 2
    # The frame before a key frame takes the most decoding.
    hardest = KEY_INTERVAL * random.permutation(np.arange(1, frames // KEY_INTERVAL))[:20] - 1
    targets = dict.fromkeys([*random.integers(1, frames, 60).tolist(), *hardest.tolist(), middle])
    seeks = [(frame, None) for frame in targets]
    forwards = [(middle + step, "ArrowRight") for step in range(1, 301)]
    backwards = [(middle - step, "ArrowLeft") for step in range(1, 301)]

    with tempfile.TemporaryDirectory() as temporary:
        table = tracked_video(Path(videos or temporary), frames, enlarge)
        with review_server(table.parent, "--port", 0) as (address, _), chromium() as browser:
            page, start = browser.new_page(viewport=LAPTOP), time.perf_counter()
            page.goto(address)
            wait_for_frame(page, 0)
            rows = [{"move": "open the page", "count": 1, "median_ms": 1000 * (time.perf_counter() - start)}]
            rows += [{"move": "seek"} | timed(page, seeks), {"move": "step forwards"} | timed(page, forwards)]
            timed(page, [(middle, None)])
            rows.append({"move": "step backwards"} | timed(page, backwards))
            # Reading the screen is slow, so frames are checked apart from the timing.
            page.keyboard.press("f")
            watch_stage(page)
            timed(page, seeks + forwards[:50] + [(middle, None)] + backwards[:50])
            page.keyboard.press("Space")
            page.wait_for_timeout(2000)
            wrong, drawings = mismatches(page, tj.read_contours(table).points("px"))
    return [*rows, {"move": "drawings checked", "count": drawings, "on_a_wrong_frame": wrong}]


def draw(table: pl.DataFrame) -> Figure:
    figure, axes = lab.figures.panels(2, height=1.5, sharey=True)
    for panel, score in zip(axes, ("median_ms", "greatest_ms"), strict=True):
        lab.figures.bars(panel, table.drop_nulls("greatest_ms"), "move", score, 0)
    return figure


# It needs Chromium, so it does not have the name that reproduce.py looks for.
BENCHMARK = lab.Experiment(
    measure, "median_ms", draw, quick=None, has_folds=False, timed=True, summary=lambda table: table
)
if __name__ == "__main__":
    lab.main(BENCHMARK)
