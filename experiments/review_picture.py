"""The picture in docs/review.md: the review page on simulated recordings."""

import argparse
import tempfile
from pathlib import Path

from review_browser import LAPTOP, chromium, contour_on_screen, review_server, wait_for_frame

import tongue_jax as tj
from tongue_jax.io.video_writer import video_writer

FRAMES, RATE = 180, 60
WORDS = ["", "a", "simulated", "utterance", ""]
BOUNDARIES = [0, 0.3, 0.6, 1.7, 2.7, 3]


def track_simulations(folder: Path) -> Path:
    for speaker in range(1, 4):
        made, video = tj.simulate(FRAMES, seed=speaker, speaker=speaker), folder / f"simulated-{speaker}.mp4"
        with video_writer(video, RATE) as write:
            for frame in made.frames:
                write(frame)
        words = [f'{BOUNDARIES[n]} {BOUNDARIES[n + 1]} "{word}"' for n, word in enumerate(WORDS)]
        header = f'"ooTextFile" "TextGrid" 0 3 <exists> 1 "IntervalTier" "word" 0 3 {len(words)}'
        video.with_suffix(".TextGrid").write_text("\n".join([header, *words]))
        tj.track_to_folder(video, folder / "results", mm_per_pixel=made.mm_per_pixel)
    return folder / "results"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("docs/review.jpg"))
    out = parser.parse_args().out
    tj.enable_compilation_cache()
    with (
        tempfile.TemporaryDirectory() as folder,
        review_server(track_simulations(Path(folder)), "--port", 0) as (address, _),
        chromium() as browser,
    ):
        page = browser.new_page(viewport=LAPTOP)
        page.goto(address)
        wait_for_frame(page, 0)
        for key in ("n", "Enter", "Enter", "Enter"):
            frame = page.get_attribute("#stage", "data-frame")
            page.keyboard.press(key)
            page.wait_for_selector(f'#stage:not([data-frame="{frame}"])')
        page.mouse.move(*contour_on_screen(page)["spots"][18])
        page.wait_for_timeout(500)
        page.screenshot(path=out, quality=88)


if __name__ == "__main__":
    main()
