"""T3: the bundled tracker on two unseen videos, with and without smoothing; and a simulated tap."""

import numpy as np
from common import save
from ultrasound_data import LABEL_FILE, complete, msd, parser, ultrasound

import tongue_jax as tj
from tongue_jax.simulation.speech import tap

TAP_SECONDS, TAP_MM, FRAMES, SPEAKERS = 0.03, 6.0, 61, 8

options = parser(__doc__).parse_args()
results = {}
for video in sorted((ultrasound("dlc-speech-clips") / "videos").iterdir()):
    labels = tj.read_labels(video.parents[1] / "labeled-data" / video.stem / LABEL_FILE)
    labels = labels.select(np.flatnonzero(complete(labels)))
    results[video.stem] = {
        name: msd(
            tj.track(video, options.model, stills=stills).contours[labels.frames], labels.contours
        ).mean()
        for name, stills in (("msd_px", False), ("msd_px_as_stills", True))
    }


def tap_height(contours: np.ndarray, x: float) -> float:
    heights = np.array([-np.interp(x, *contour[len(contour) // 2 :].T) for contour in contours])
    return heights[FRAMES // 2] - np.median(heights)


for rate in (60.0, 80.0, 120.0):
    kept = {"smoothed": [], "as_stills": []}
    for speaker in range(SPEAKERS):
        made = tj.simulate(
            FRAMES,
            seed=speaker,
            speaker=speaker,
            frame_rate=rate,
            movement=tap(FRAMES, rate, TAP_SECONDS, TAP_MM),
        )
        near_tip = made.landmarks[0, 9, 0]
        for name, shares in kept.items():
            tracking = tj.track(made.frames, options.model, frame_rate=rate, stills=name == "as_stills")
            shares.append(tap_height(tracking.contours, near_tip) / tap_height(made.contours, near_tip))
    results[f"simulated_tap_height_kept_at_{rate:.0f}_fps"] = {name: np.mean(v) for name, v in kept.items()}
save(results, options.out / "tracker_sequences.json")
