"""S1: whole commands beside DeepLabCut's network; then memory, short clips, latency and training times.

Run it on an idle machine. The peer is AAA's US_MobileNetV2_035/snapshot-800000.pb, from the repository
articulateinstruments/AAA-DeepLabCut-Resources.
"""

import itertools
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from common import save
from ultrasound_data import LABEL_FILE, parser, training_label_files, ultrasound

import tongue_jax as tj

SPEAKER, RATE = "Ultrax_TD_002", Fraction(250, 3)
LENGTHS = {"3_seconds": 250, "1_minute": 5000, "10_minutes": 50_000}
# A fresh parent reports the peak memory of its one child, and not that of this script.
MEASURE = (
    "import resource, subprocess, sys, time; start = time.perf_counter();"
    "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
    "print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)"
)


def looped(frames: list[np.ndarray], count: int, path: Path) -> Path:
    if not path.exists():
        with av.open(path, "w") as container:
            stream = container.add_stream("libx264", RATE, {"preset": "veryfast"}, width=320, height=240)
            for frame in itertools.islice(itertools.cycle(frames), count):
                container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "gray")))
            container.mux(stream.encode())
    return path


def command(*arguments: object, **environment: str) -> dict[str, float]:
    line = [sys.executable, "-c", MEASURE, sys.executable, "-m", "tongue_jax", *map(str, arguments)]
    seconds, megabytes = subprocess.check_output(line, env=os.environ | environment).split()
    return {"seconds": float(seconds), "peak_mb": float(megabytes)}


def seconds(function: Callable) -> float:
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


arguments = parser(__doc__)
arguments.add_argument("--peer", type=Path, required=True)
arguments.add_argument("--peer-python", default=sys.executable, help="a Python that has tensorflow-cpu")
arguments.add_argument("--videos", type=Path, help="a folder that keeps the looped videos between runs")
options = arguments.parse_args()
with av.open(ultrasound() / "videos" / f"{SPEAKER}.avi") as source:
    frames = [frame.to_ndarray(format="gray") for frame in source.decode(video=0)]
labels = ultrasound() / "labeled-data" / SPEAKER / LABEL_FILE

with tempfile.TemporaryDirectory() as temporary:
    folder = Path(temporary)
    videos = {
        name: looped(frames, n, (options.videos or folder) / f"{name}.mp4") for name, n in LENGTHS.items()
    }
    line = [options.peer_python, Path(__file__).with_name("peer_speed.py"), options.peer]
    peer = float(subprocess.check_output(line, stderr=subprocess.DEVNULL))
    results: dict = {"cores": os.cpu_count(), "peer_frames_a_second": peer}
    command("train", labels, "--method", "aam", "--out", folder / "aam")
    for method, model in (("bundled", options.model), ("aam", folder / "aam")):
        chosen, cache = (
            ["--model", model] if model else [],
            {"JAX_COMPILATION_CACHE_DIR": str(folder / "cache" / method)},
        )
        runs = {"3_seconds_cold": videos["3_seconds"]} | videos
        results[method] = {
            name: command("track", video, "--out", folder / "out" / method / name, *chosen, **cache)
            for name, video in runs.items()
        }
        rate = LENGTHS["10_minutes"] / results[method]["10_minutes"]["seconds"]
        results[method] |= {"frames_a_second": rate, "times_the_peer": rate / peer}
    results["demo_cold"] = command(
        "demo", "--out", folder / "demo", JAX_COMPILATION_CACHE_DIR=str(folder / "1")
    )
    results["adapt_cold"] = command(
        "adapt", labels, "--out", folder / "adapted", JAX_COMPILATION_CACHE_DIR=str(folder / "2")
    )

live = tj.LiveTracker(np.stack(frames[:100]), options.model)
latencies = [1000 * seconds(lambda frame=frame: live.track(frame)) for frame in frames[:501]][1:]
results["live_latency_ms"] = {"median": np.median(latencies), "99th_percentile": np.quantile(latencies, 0.99)}
four_hundred = training_label_files()[:20]
tj.train_aam(four_hundred)
results["aam_training"] = {
    "frames": sum(len(tj.read_labels(file)) for file in four_hundred),
    "seconds_once_compiled": seconds(lambda: tj.train_aam(four_hundred)),
}
save(results, options.out / "speed.json")
