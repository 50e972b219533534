"""The appearance model with its shape prior from another person's MRI, on the public training speakers."""

import dataclasses

import numpy as np
from common import data_folder, save
from scipy.spatial.distance import cdist
from ultrasound_data import ADULT, complete, msd, parser, training_label_files

import tongue_jax as tj
from tongue_jax.geometry.splines import resample

TONGUE, PALATE, MM_PER_UNIT = slice(13, 29), slice(125, 135), 0.735
# The landmarks that are usually in view.
TRACED = slice(2, 9)

options = parser(__doc__).parse_args()
files = sorted((data_folder() / "usc-timit-mri").rglob("*.pts"))
# Rows and columns of a face that looks left, to x towards the lips and y up.
tracings = -MM_PER_UNIT * np.stack([np.loadtxt(file, skiprows=3, max_rows=180) for file in files])[..., ::-1]
tongues, _ = tj.align_on_palate(tracings[:, TONGUE], tracings[:, PALATE])

errors: dict[str, list] = {}
for file in (file for file in training_label_files() if file.parent.name.startswith("TaL")):
    labels = tj.read_labels(file)
    labels = labels.select(np.flatnonzero(complete(labels)))
    scored = np.arange(len(labels)) % 4 == 1
    whole = labels.select(np.flatnonzero(~scored))
    partial = dataclasses.replace(whole, contours=whole.contours[:, TRACED], others=None)
    models = {
        "whole labels, own prior": tj.train_aam(whole),
        "whole labels, MRI prior": tj.train_aam(whole, prior=tongues),
        "partial labels, own prior": tj.train_aam(partial),
        "partial labels, MRI prior": tj.train_aam(partial, prior=tongues, mm_per_pixel=ADULT),
    }
    for name, model in models.items():
        contours = tj.track(labels.recording, model, stills=True).contours[labels.numbers[scored]]
        truths = labels.contours[scored]
        near = np.array(
            [cdist(truth, resample(c, 400)).min(1) for c, truth in zip(contours, truths, strict=True)]
        )
        hidden = np.delete(near, TRACED, axis=1).mean(1)
        errors.setdefault(name, []).extend(
            ADULT * np.stack([msd(contours, truths), near[:, TRACED].mean(1), hidden], 1)
        )

keys = ("msd_mm", "middle_landmarks_mm", "end_landmarks_mm")
results = {name: dict(zip(keys, np.mean(values, axis=0), strict=True)) for name, values in errors.items()}
save(results, options.out / "aam_mri_prior.json")
