"""S1: whole commands beside DeepLabCut's network; then memory, short clips, latency and training times.

Run it on an idle machine. The peer is AAA's US_MobileNetV2_035/snapshot-800000.pb, from the repository
articulateinstruments/AAA-DeepLabCut-Resources. Without --peer, only our own times are taken.
"""

import itertools
import subprocess
import sys
import tempfile
import timeit
from collections.abc import Iterator
from pathlib import Path

import av
import numpy as np
import polars as pl
from matplotlib.figure import Figure

import tongue_jax as tj
from tongue_jax import lab
from tongue_jax.io.video_seeking import video_packets
from tongue_jax.lab.timing import KEPT_VIDEOS, command, looped

SPEAKER = "Ultrax_TD_002"


def tracking(name: str, model: object, videos: dict[int, Path], folder: Path, cold: bool) -> Iterator[dict]:
    cache = {"JAX_COMPILATION_CACHE_DIR": str(folder / "cache" / name)} if cold else {}
    for number, (count, video) in enumerate([*itertools.islice(videos.items(), cold), *videos.items()]):
        run = command(
            "track",
            video,
            "--out",
            folder / name / str(number),
            *(["--model", model] if model else []),
            **cache,
        )
        task = f"{name}, {count:,} frames" + ", first run" * (cold and number == 0)
        yield {"task": task, "frames_a_second": count / run["time_seconds"]} | run


def an_hour(ten_minutes: Path, frames: int, folder: Path) -> dict:
    """The long video six times over, which must take no more memory."""
    with av.open(folder / "hour.mp4", "w") as hour:
        for repeat in range(6):
            with av.open(ten_minutes) as source:
                own = source.streams.video[0]
                stream = hour.streams.video[0] if repeat else hour.add_stream_from_template(own)
                for packet in video_packets(source):
                    if packet.size:
                        packet.pts, packet.dts = (
                            at + repeat * own.duration for at in (packet.pts, packet.dts)
                        )
                        packet.stream = stream
                        hour.mux(packet)
    warm = {"JAX_COMPILATION_CACHE_DIR": str(folder / "cache" / "bundled")}
    run = command("track", folder / "hour.mp4", "--out", folder / "hour", **warm)
    return {
        "task": f"bundled, {6 * frames:,} frames",
        "frames_a_second": 6 * frames / run["time_seconds"],
    } | run


def other_tasks(data: lab.Data, labels: Path, loop: list[np.ndarray], folder: Path) -> Iterator[dict]:
    for name, arguments in (("demo", []), ("adapt", [labels])):
        empty = {"JAX_COMPILATION_CACHE_DIR": str(folder / "cache" / name)}
        yield {"task": f"{name}, first run"} | command(name, *arguments, "--out", folder / name, **empty)
    live, frames = tj.LiveTracker(np.stack(loop[:100])), itertools.cycle(loop)
    latencies = timeit.repeat(lambda: live.track(next(frames)), number=1, repeat=501)[1:]
    yield {"task": "one live frame, median", "time_seconds": np.median(latencies)}
    yield {"task": "one live frame, 99th percentile", "time_seconds": np.quantile(latencies, 0.99)}
    files = lab.ultrasound.label_files(data)[:20]
    task = f"train_aam on {sum(len(tj.read_labels(file)) for file in files)} frames, once compiled"
    yield {"task": task, "time_seconds": min(timeit.repeat(lambda: tj.train_aam(files), number=1, repeat=2))}


def measure(
    data: lab.Data,
    *,
    frames: int = 50_000,
    model: str | None = None,
    peer: str | None = None,
    peer_python: str | None = None,
    brief: bool = False,
) -> list[dict]:
    """`peer_python` has tensorflow-cpu. A `brief` run times the bundled tracker's clips alone."""
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        if data.simulated:
            return [
                *tracking(
                    "bundled",
                    model,
                    {frames: looped(list(tj.simulate(32).frames), frames, folder / "a.mp4")},
                    folder,
                    False,
                )
            ]
        labels = next(file for file in lab.ultrasound.label_files(data) if file.parent.name == SPEAKER)
        with av.open(labels.parents[2] / "videos" / f"{SPEAKER}.avi") as source:
            loop = [frame.to_ndarray(format="gray") for frame in source.decode(video=0)]
        clips = {
            count: looped(loop, count, KEPT_VIDEOS / f"{count}.mp4") for count in (250, frames // 10, frames)
        }
        rows = []
        if peer:
            line = [peer_python or sys.executable, Path(__file__).with_name("peer_speed.py"), peer]
            rows.append(
                {
                    "task": "peer",
                    "frames_a_second": float(subprocess.check_output(line, stderr=subprocess.DEVNULL)),
                }
            )
        rows += tracking("bundled", model, clips, folder, True)
        if brief:
            return rows
        command("train", labels, "--method", "aam", "--out", folder / "aam")
        rows += [
            an_hour(clips[frames], frames, folder),
            *tracking("appearance model", folder / "aam", clips, folder, True),
        ]
        return [*rows, *other_tasks(data, labels, loop, folder)]


def summary(table: pl.DataFrame) -> pl.DataFrame:
    rate = pl.col("frames_a_second")
    return table.select(
        "task", "time_seconds", "peak_mb", rate, times_the_peer=rate / rate.filter(task="peer").first()
    )


def draw(table: pl.DataFrame) -> Figure:
    figure, (axes,) = lab.figures.panels(height=3.0)
    lab.figures.bars(
        axes,
        table.with_columns(pl.col("task").replace("peer", "DeepLabCut's network alone")),
        "task",
        "frames_a_second",
        0,
    )
    return figure


EXPERIMENT = lab.Experiment(
    measure,
    "frames_a_second",
    draw,
    quick=[{"frames": [250]}],
    needs=("dlc-speech",),
    timed=True,
    summary=summary,
    has_folds=False,
)
if __name__ == "__main__":
    lab.main(EXPERIMENT)
