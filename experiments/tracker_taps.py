"""How much of a simulated tap of the tip the bundled tracker keeps, with and without smoothing."""

import numpy as np

import tongue_jax as tj
from tongue_jax import lab
from tongue_jax.simulation.speech import tap

FRAMES = 61


def tap_height(contours: np.ndarray, x: float) -> float:
    heights = np.array([-np.interp(x, *contour[len(contour) // 2 :].T) for contour in contours])
    return heights[FRAMES // 2] - np.median(heights)


def measure(
    data: lab.Data,
    *,
    frame_rate: float = 80.0,
    smoothing: bool = True,
    seconds: float = 0.03,
    height: float = 6.0,
    model: str | None = None,
) -> list[dict]:
    rows = []
    for speaker in range(8) if data.fold is None else data.made_up(8):
        made = tj.simulate(
            FRAMES,
            seed=speaker,
            speaker=speaker,
            frame_rate=frame_rate,
            movement=tap(FRAMES, frame_rate, seconds, height),
        )
        found, near_tip = (
            tj.track(made.frames, model, frame_rate=frame_rate, stills=not smoothing),
            made.landmarks[0, 9, 0],
        )
        rows.append(
            {
                "speaker": speaker,
                "height_kept_percent": 100
                * tap_height(found.contours, near_tip)
                / tap_height(made.contours, near_tip),
            }
        )
    return rows


EXPERIMENT = lab.Experiment(
    measure,
    "height_kept_percent",
    grid=[{"height": [6.0, 2.0], "frame_rate": [60.0, 80.0, 120.0], "smoothing": [True, False]}],
    quick=None,
)
if __name__ == "__main__":
    lab.main(EXPERIMENT)
