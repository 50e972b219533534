"""T2: what a speaker's first 20 labelled frames are worth, scored on the rest of that speaker's labels."""

import numpy as np
from common import save
from ultrasound_data import msd, parser, pooled, rows_of, test_recordings

import tongue_jax as tj

TRAINING_ROWS = 20

arguments = parser(__doc__)
arguments.add_argument("--methods", nargs="+", default=["aam", "aam_paper_model", "bundled", "adapted"])
options = arguments.parse_args()
errors, scales, names = {method: [] for method in options.methods}, [], []
for recording in test_recordings():
    early = recording.rows < TRAINING_ROWS
    first, rest, alternate = (
        recording.labels.select(np.flatnonzero(rows))
        for rows in (early, ~early, early & (recording.rows % 2 == 0))
    )
    trainers = {
        "aam": lambda labels=first: tj.train_aam(labels),
        # Stills have no previous frame, so the paper's model starts from the mean shape.
        "aam_paper_model": lambda labels=first: tj.train_aam(labels, tj.AamSettings.paper(start="mean")),
        "bundled": lambda: options.model,
        "adapted": lambda labels=alternate: tj.adapt(labels, options.model),
    }
    for method in options.methods:
        tracking = tj.track(recording.images, trainers[method](), stills=True)
        errors[method].append(msd(tracking.contours[rows_of(tracking, rest)], rest.contours))
    scales.append(recording.mm_per_pixel)
    names.append(recording.name)

results = {
    method: pooled(each, scales) | {"msd_px_by_recording": dict(zip(names, map(np.mean, each), strict=True))}
    for method, each in errors.items()
}
save(results, options.out / "speaker_labels.json")
