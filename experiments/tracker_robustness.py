"""The bundled tracker on other scanners, beside their automatic contours, and on altered recordings."""

import numpy as np
from common import data_folder, save
from PIL import Image, ImageDraw
from scipy.spatial.distance import cdist
from ultrasound_data import msd, parser, ultrasound

import tongue_jax as tj
from tongue_jax.geometry.splines import length, resample
from tongue_jax.geometry.window import Window

CONFIDENT = 0.5


def share_of_length(ours: np.ndarray, references: np.ndarray) -> float:
    """The mean distance from reference points to our contour, over our contour's length."""
    shares = [
        cdist(reference[np.isfinite(reference[:, 0])], resample(contour, 400)).min(1) / length(contour)
        for contour, reference in zip(ours, references, strict=True)
    ]
    return np.concatenate(shares).mean()


def framed(frame: np.ndarray) -> np.ndarray:
    page = Image.new("L", (frame.shape[1] + 200, frame.shape[0] + 120), 255)
    page.paste(Image.fromarray(frame), (130, 70))
    ImageDraw.Draw(page).multiline_text(
        (8, 8), "Speech lab    MI 0.9  TIS 0.2\n" + "Gain 54%\nDepth 8 cm\n" * 6, 0
    )
    return np.asarray(page)


def doubled(frame: np.ndarray) -> np.ndarray:
    return np.asarray(Image.fromarray(frame).resize((2 * frame.shape[1], 2 * frame.shape[0]), Image.BICUBIC))


options = parser(__doc__).parse_args()
results = {"reference_distance_over_length": {}, "change_px": {}}
# The Philips contours were made on the video at half its size.
for name, zoom in (("philips_438", 2), ("test_Telemed_MC42R20", 1)):
    video = data_folder() / "deepedge-clips" / "Examples" / f"{name}.mp4"
    reference = tj.read_contours(video.with_suffix(".mat"))
    ours = tj.track(video, options.model).contours[reference.frames]
    results["reference_distance_over_length"][name] = share_of_length(ours, (reference.px + 0.5) * zoom - 0.5)

raw = data_folder() / "satkit" / "recorded_data" / "spline_test_token2" / "File156.ult"
splines, tracking = (
    tj.read_contours(raw.with_name("File156_splines.csv")),
    tj.track(raw, options.model, points=100),
)
ours, confident = tracking.contours_mm[splines.frames], splines.confidence > CONFIDENT
results["reference_distance_over_length"]["File156"] = share_of_length(
    ours, np.where(confident[..., None], splines.mm, np.nan)
)
# Each of our points is compared with AAA's confidence on the nearest of its fan lines.
angles, lines = np.arctan2(*np.moveaxis(ours, -1, 0)), np.arctan2(*splines.mm[0].T)
agreed = np.take_along_axis(confident, np.abs(angles[..., None] - lines).argmin(-1), 1)
visible = tracking.visible[splines.frames]
results["visible_against_aaa_confidence"] = {
    "agreement": np.mean(visible == agreed),
    "confident_points_that_are_visible": visible[agreed].mean(),
    "doubtful_points_that_are_inferred": 1 - visible[~agreed].mean(),
}

for video in sorted((ultrasound("dlc-speech-clips") / "videos").iterdir()):
    recording = tj.open_recording(video)
    whole = recording.cutter(Window.whole(recording.height, recording.width))
    frames = whole([frame.pixels for frame in recording.frames()]).round().clip(0, 255).astype(np.uint8)
    plain = tj.track(frames, options.model, frame_rate=recording.frame_rate).contours
    shown = np.isfinite(plain).all((1, 2))
    alterations = {
        "mirrored": (np.fliplr, lambda points, last=recording.width - 1: points * [-1, 1] + [last, 0]),
        "doubled": (doubled, lambda points: (points - 0.5) / 2),
        "white_frame_with_text": (framed, lambda points: points - [130, 70]),
    }
    results["change_px"][video.stem] = {}
    for name, (alter, restore) in alterations.items():
        altered = tj.track(
            np.stack([alter(f) for f in frames]), options.model, frame_rate=recording.frame_rate
        )
        results["change_px"][video.stem][name] = msd(restore(altered.contours[shown]), plain[shown]).mean()
save(results, options.out / "tracker_robustness.json")
