"""Print the frames a second of DeepLabCut's network alone. Needs only tensorflow-cpu and NumPy."""

import sys
import time
from pathlib import Path

import numpy as np
import tensorflow as tf

OUTPUTS = ["pose/part_pred/block4/BiasAdd:0", "pose/locref_pred/block4/BiasAdd:0"]
SECONDS = 3

definition = tf.compat.v1.GraphDef.FromString(Path(sys.argv[1]).read_bytes())
with tf.Graph().as_default(), tf.compat.v1.Session() as runner:
    tf.import_graph_def(definition, name="")
    rates = []
    for size in (1, 2, 4, 8, 16):
        feed = {
            "Placeholder:0": np.random.default_rng(0).uniform(0, 255, (size, 240, 320, 3)).astype(np.float32)
        }
        for _ in range(3):
            runner.run(OUTPUTS, feed)
        start, frames = time.perf_counter(), 0
        while time.perf_counter() - start < SECONDS:
            runner.run(OUTPUTS, feed)
            frames += size
        rates.append(frames / (time.perf_counter() - start))
print(max(rates))
