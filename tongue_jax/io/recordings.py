"""Opening a recording of any kind."""

from pathlib import Path

from tongue_jax.io.files import require_file
from tongue_jax.io.recording import Recording

VIDEO_SUFFIXES = (".avi", ".mp4", ".mov", ".mkv", ".m4v", ".mpg", ".mpeg", ".wmv", ".webm")


def open_recording(path: Path | str) -> Recording:
    """A video, an AAA `.ult` file, an image or a folder of images."""
    # Each reader's libraries are slow to import, and a run needs only one of them.
    path = Path(path)
    if not path.is_dir():
        require_file(path)
        if path.suffix.lower() == ".ult":
            from tongue_jax.io.ult import Ult

            return Ult(path)
    from tongue_jax.io.images import IMAGE_SUFFIXES, Images, images_in

    if path.is_dir() or path.suffix.lower() in IMAGE_SUFFIXES:
        return Images(path, images_in(path) if path.is_dir() else [path])
    from tongue_jax.io.video import Video

    return Video(path)
