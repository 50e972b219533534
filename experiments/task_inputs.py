"""Simulated inputs of any size for task_speed.py. Each function writes its files in the current folder."""

import functools
import itertools
import json
from pathlib import Path

import numpy as np
import pydicom
from PIL import Image

import tongue_jax as tj
from tongue_jax.geometry.sampling import sample_image
from tongue_jax.geometry.splines import resample
from tongue_jax.io.contour_set import ContourSet
from tongue_jax.io.table import contour_table, landmark_table, write_tables
from tongue_jax.io.video_writer import video_writer
from tongue_jax.simulation.ultrasound import Simulation
from tongue_jax.workflows.demo import write_simulation

LOOP, RATE = 100, 80.0
# The size of AAA's usual scan, in lines and samples, and its samples in a millimetre.
LINES, SAMPLES, PER_MM = 64, 842, 10.5


@functools.cache
def utterance() -> Simulation:
    return tj.simulate(LOOP, seed=77, speaker=77, frame_rate=RATE)


def repeated(frames: int) -> Simulation:
    made, rows = utterance(), np.arange(frames) % LOOP
    return made._replace(frames=made.frames[rows], contours=made.contours[rows], visible=made.visible[rows])


def labelled_video(frames: int) -> None:
    write_simulation(repeated(frames), Path("clip.mp4"), Path("clip.csv"))


def seeded_video(frames: int) -> None:
    write_simulation(repeated(frames), Path("clip.mp4"), Path("clip.csv"), slice(1))


def modelled_video(frames: int) -> None:
    labelled_video(20)
    tj.save_model(tj.train_aam("clip.csv"), "aam.model")
    write_simulation(repeated(frames), Path("long.mp4"), Path("long.csv"), slice(1))


def full_hd(frames: int) -> None:
    screens = np.zeros((LOOP, 1080, 1920), np.uint8)
    screens[:, :, 240:1680] = [Image.fromarray(frame).resize((1440, 1080)) for frame in utterance().frames]
    with video_writer(Path("clip.mp4"), RATE) as write:
        for screen in itertools.islice(itertools.cycle(screens), frames):
            write(screen)


def ult(frames: int) -> None:
    made, offset, angle = utterance(), 210, 0.025
    radii = (offset + np.arange(SAMPLES)) / PER_MM / made.mm_per_pixel
    points = made.fan.cartesian(radii, angle * (np.arange(LINES)[:, None] - (LINES - 1) / 2))
    scans = np.uint8([sample_image(frame.astype(float), points) for frame in made.frames])
    scans[np.arange(frames) % LOOP].tofile("clip.ult")
    Path("clipUS.txt").write_text(
        f"NumVectors={LINES}\nPixPerVector={SAMPLES}\nZeroOffset={offset}\nAngle={angle}\n"
        f"PixelsPerMm={PER_MM}\nFramesPerSec={RATE}\nTimeInSecsOfFirstFrame=0\n"
    )


def at_640_by_480() -> list[Image.Image]:
    return [Image.fromarray(frame).resize((640, 480)) for frame in utterance().frames]


def dicom(frames: int) -> None:
    clip = pydicom.Dataset()
    clip.SOPClassUID, clip.FrameTime = pydicom.uid.UltrasoundMultiFrameImageStorage, 1000 / RATE
    clip.set_pixel_data(np.array(at_640_by_480())[np.arange(frames) % LOOP], "MONOCHROME2", 8)
    clip.save_as("clip.dcm", enforce_file_format=True)


def images(frames: int) -> None:
    Path("clip").mkdir()
    for number, image in zip(range(frames), itertools.cycle(at_640_by_480())):
        image.save(f"clip/{number}.png", compress_level=1)


def results(frames: int, recordings: int = 1) -> None:
    """As `track` writes them, with a palate and the truth."""
    made, numbers = utterance(), np.arange(frames)
    px = np.stack([resample(contour, 32) for contour in made.contours])[numbers % LOOP]
    marks = made.landmarks[numbers % LOOP]
    mm, marks_mm = ((each - made.fan.apex) * [1, -1] * made.mm_per_pixel for each in (px, marks))
    columns = {"time": numbers / RATE, "label": np.array([*"aeiou"])[numbers // 10 % 5]}
    spreads = {"sd_px": mm[..., 1] / 30, "sd_mm": mm[..., 1] / 60}
    record = {"source": "", "fan": "160,220,20,200,120", "tip": "right", "options": {}, "files": {}}
    np.savetxt("palate.txt", 1.2 * mm[0])
    for table in (Path("results", f"clip{number}.csv") for number in range(recordings)):
        dense = ContourSet(table, numbers, px, mm, columns=columns, per_point=spreads)
        tongue, others = (marks[:, :11], marks_mm[:, :11]), (marks[:, 11:], marks_mm[:, 11:])
        named = ContourSet(table, numbers, *tongue, None, others[0], columns, landmarks_mm=others[1])
        write_tables(table, iter([contour_table(dense)]))
        write_tables(table.parent / "landmarks" / table.name, iter([landmark_table(named)]))
        table.with_suffix(".record.json").write_text(json.dumps(record))
    write_tables(Path("truth.csv"), iter([contour_table(ContourSet(Path("clip0"), numbers, px + 1, None))]))


def contours(count: int) -> None:
    """Whole contours in mm, three of their points, and a model of another set."""
    made = np.resize(tj.simulate_contours(min(count, 20_000), speaker=77), (count, 24, 2))
    np.save("contours.npy", made)
    landmarks = np.where(np.isin(np.arange(24), [5, 15, 22])[:, None], made, np.nan)
    for name, points in (("contours.csv", made), ("landmarks.csv", landmarks)):
        table = contour_table(ContourSet(Path(name), np.arange(count), None, points))
        write_tables(Path(name), iter([table.drop_nans("x_mm").drop_nulls("x_mm")]))
    others = tj.simulate_contours(500, speaker=77, seed=1)
    tj.save_model(tj.train_shape_model(others, [5, 15, 22]), "shape.model")
