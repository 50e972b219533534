"""Rebuild the bundled tracker from the 27 public training folders. Run it again to resume.

A few networks learn from the labels, each from its own seed. The bundled one then learns their consensus.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path

import tongue_jax as tj
from tongue_jax.lab import Data
from tongue_jax.lab.datasets import public_data
from tongue_jax.lab.ultrasound import label_files
from tongue_jax.pretrained import TRACKER
from tongue_jax.tracking.network.model import NetworkModel

PROVENANCE = {
    "method": "network",
    "data": "Training split of DeepLabCut-for-Speech-Production (Wrench and Balch-Tomes 2022); simulation",
    "terms": "Non-commercial use only: the labels are GPL-3.0, and many images are CC BY-NC 4.0",
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--steps", type=int, default=20_000)
parser.add_argument("--seed", type=int, default=0)
parser.add_argument("--teachers", type=int, default=4)
parser.add_argument("--teacher-steps", type=int, default=9000)
parser.add_argument("--out", type=Path, help="by default, the bundled model's file")
parser.add_argument("--checkpoint", type=Path, default=Path(".checkpoint-tracker.safetensors"))
options = parser.parse_args()
settings = {name: getattr(options, name) for name in ("steps", "seed", "teachers", "teacher_steps")}
if options.out is None and settings != {name: parser.get_default(name) for name in settings}:
    parser.error("Other settings would not give the bundled model. Name a file with --out.")


def train(name: str, steps: int, seed: int, teachers: Sequence[NetworkModel] = ()) -> NetworkModel:
    return tj.train_network(
        label_files(Data(public_data("dlc-speech"))),
        steps=steps,
        seed=seed,
        teachers=teachers,
        checkpoint=options.checkpoint,
        progress=lambda done, total: done % 500 or print(f"{name}: {done} of {total} steps", flush=True),
    )


tj.enable_compilation_cache()
seeds = range(options.seed + 1, options.seed + 1 + options.teachers)
files = {seed: Path(f"{options.checkpoint}-teacher-{seed}-{options.teacher_steps}") for seed in seeds}
for seed, file in files.items():
    if not file.exists():
        tj.save_model(train(f"Teacher {seed}", options.teacher_steps, seed), file)
model = train("Tracker", options.steps, options.seed, [tj.load_model(file) for file in files.values()])
tj.save_model(model, options.out or TRACKER, PROVENANCE | settings, overwrite=True)
for file in (options.checkpoint, *files.values()):
    file.unlink(missing_ok=True)
