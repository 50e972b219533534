"""Sound, from a file of its own or from a video's track."""

from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
from jaxtyping import Int16

from tongue_jax.errors import InputError, require

SPEECH_RATE = 22_050
MAX_HOURS = 6


class Sound(NamedTuple):
    """Sample 0 is at time 0 on the clock of the recording's frames."""

    samples: Int16[np.ndarray, " samples"]
    rate: int


def read_sound(path: Path, max_rate: int = SPEECH_RATE) -> Sound:
    """The first sound track of a `Recording.audio`, mixed to one channel."""
    try:
        with av.open(f"file:{path}", options={"protocol_whitelist": "file"}) as container:
            require(container.streams.audio, f"{path} holds no sound. Export it again, or remove it.")
            codec = container.streams.audio[0].codec_context
            require(codec, f"The sound of {path} has a codec that FFmpeg cannot decode. Export it as WAV.")
            rate = min(codec.rate or max_rate, max_rate)
            resampler, samples = av.AudioResampler("s16", "mono", rate), bytearray()
            too_long = f"{path} is over the limit of {MAX_HOURS} hours of sound. Split the recording."
            for frame in container.decode(audio=0):
                samples += b"".join(part.to_ndarray().tobytes() for part in resampler.resample(frame))
                require(len(samples) <= 2 * rate * 3600 * MAX_HOURS, too_long)
            samples += b"".join(part.to_ndarray().tobytes() for part in resampler.resample(None))
    except av.FFmpegError as error:
        raise InputError(f"{path} is damaged or not a sound file. Copy it again, or remove it.") from error
    return Sound(np.frombuffer(samples, np.int16), rate)
