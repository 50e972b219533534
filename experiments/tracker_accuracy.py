"""T1: the bundled tracker on 13 unseen speakers, and whether its uncertainty is honest."""

import numpy as np
from common import save
from scipy.spatial.distance import cdist
from ultrasound_data import msd, parser, pooled, rows_of, test_recordings

import tongue_jax as tj
from tongue_jax.geometry.contours import crosses_itself
from tongue_jax.geometry.splines import resample

NO_TONGUE = {"UTI_test_set_021-img0263.png", "UTI_test_set_021-img0897.png"}

options = parser(__doc__).parse_args()
errors, scales, held, quality, refused, crossing, each = [], [], [], [], [], 0, {}
for recording in test_recordings():
    tracking = tj.track(recording.images, options.model, stills=True)
    rows, truths = rows_of(tracking, recording.labels), recording.labels.contours
    errors.append(msd(tracking.contours[rows], truths))
    scales.append(recording.mm_per_pixel)
    quality.append(tracking.quality[rows])
    for contour, sd, truth in zip(tracking.contours[rows], tracking.sd[rows], truths, strict=True):
        held.append(cdist(contour, resample(truth, 1000)).min(1) < 1.645 * sd)
    refused += tracking.images[np.isnan(tracking.contours).any((1, 2))].tolist()
    crossing += sum(bool(crosses_itself(contour)) for contour in tracking.contours)
    each[recording.name] = errors[-1].mean()

every_error, worst_first = np.concatenate(errors), np.argsort(np.concatenate(quality))
results = pooled(errors, scales) | {
    "msd_px_by_recording": each,
    "points_within_90_percent_interval": np.mean(held),
    "error_of_lowest_quality_tenth_over_mean": every_error[worst_first[: len(every_error) // 10]].mean()
    / every_error.mean(),
    "frames_without_tongue_refused": f"{len(NO_TONGUE & set(refused))} of {len(NO_TONGUE)}",
    "other_frames_refused": sorted(set(refused) - NO_TONGUE),
    "contours_that_cross_themselves": crossing,
}
save(results, options.out / "tracker_accuracy.json")
