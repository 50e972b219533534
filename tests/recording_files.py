"""Recordings in the formats that labs bring, made from simulated frames."""

from fractions import Fraction

import av
import numpy as np
import pydicom
from pydicom import uid

from tongue_jax.geometry.sampling import sample_image

PARAMETERS = (
    "NumVectors=64\nPixPerVector=200\nZeroOffset=50\nBitsPerPixel=8\nAngle=0.025\nKind=0\n"
    "PixelsPerMm={scale}\nFramesPerSec=60.0\nTimeInSecsOfFirstFrame=0.5\n"
)
PATIENT = {"PatientName": "Invented^Person", "PatientID": "ID-7391-SECRET", "PatientBirthDate": "19870523"}


def write_ult(path, made, scale="2.5", name="{}US.txt"):
    """Scan lines read back off simulated frames: 20 mm of probe, then 80 mm."""
    angles, radii = 0.025 * (np.arange(64)[:, None] - 31.5), (50 + np.arange(200)) / 2.5 / made.mm_per_pixel
    points = made.fan.cartesian(radii, angles)
    np.uint8([sample_image(frame.astype(float), points) for frame in made.frames]).tofile(path)
    path.with_name(name.format(path.stem)).write_text(PARAMETERS.format(scale=scale))
    return path


def drifting(count):
    """Small frames that all differ."""
    strip = np.random.default_rng(0).integers(0, 255, (32, 48 + count), np.uint8)
    return np.stack([strip[:, start : start + 48] for start in range(count)])


def write_video(path, frames, stamps=None, codec="libx264", pixels="yuv420p", aspect=None, **options):
    """`stamps` are in ms. Without them there are 50 frames a second."""
    tick = Fraction(1, 50 if stamps is None else 1000)
    with av.open(path, "w") as container:
        stream = container.add_stream(codec, 50, options, width=frames.shape[2], height=frames.shape[1])
        stream.codec_context.pix_fmt, stream.codec_context.time_base = pixels, tick
        if aspect:
            stream.codec_context.sample_aspect_ratio = aspect
        for image, stamp in zip(frames, range(len(frames)) if stamps is None else stamps, strict=True):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(image), "gray")
            frame.pts, frame.time_base = stamp, tick
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def rewritten(path, change):
    """`change(place, packet)` may alter each packet, or return one in its stead."""
    with av.open(path) as source, av.open(changed := path.with_stem("changed"), "w") as container:
        stream = container.add_stream_from_template(source.streams.video[0])
        for place, packet in enumerate(packet for packet in source.demux(video=0) if packet.size):
            packet = change(place, packet) or packet
            packet.stream = stream
            container.mux(packet)
    return changed


def region(corners, mm, mm_across=None, kind=1):
    item = pydicom.Dataset()
    item.RegionSpatialFormat = item.RegionDataType = kind
    for side, value in zip(("MinX0", "MinY0", "MaxX1", "MaxY1"), corners, strict=True):
        setattr(item, f"RegionLocation{side}", value)
    item.PhysicalUnitsXDirection = item.PhysicalUnitsYDirection = 3
    item.PhysicalDeltaX, item.PhysicalDeltaY = (mm_across or mm) / 10, mm / 10
    return item


def write_dicom(path, frames, regions=(), colours="MONOCHROME2", change=None, **elements):
    clip = pydicom.Dataset()
    clip.SOPClassUID, clip.SequenceOfUltrasoundRegions = uid.UltrasoundMultiFrameImageStorage, list(regions)
    clip.set_pixel_data(np.ascontiguousarray(frames), colours, 8)
    clip.update(PATIENT | elements)
    if change:
        change(clip)
    clip.save_as(path, enforce_file_format=True)
    return path


def write_textgrid(path, **tiers):
    """The short form. An entry is (start, end, label), or (time, mark)."""
    values = ['File type = "ooTextFile"', 'Object class = "TextGrid"', "", 0, 9, "<exists>", len(tiers)]
    for name, entries in tiers.items():
        values += [
            '"IntervalTier"' if len(entries[0]) == 3 else '"TextTier"',
            f'"{name}"',
            0,
            9,
            len(entries),
        ]
        values += [value for *times, label in entries for value in (*times, f'"{label}"')]
    path.write_text("\n".join(map(str, values)) + "\n", "utf-8")
    return path
