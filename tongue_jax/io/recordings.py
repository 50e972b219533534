"""Opening a recording of any kind."""

from pathlib import Path

from natsort import natsorted

from tongue_jax.io.files import require_file
from tongue_jax.io.images import IMAGE_SUFFIXES, Images, images_in
from tongue_jax.io.recording import Recording

VIDEO_SUFFIXES = (".avi", ".mp4", ".mov", ".mkv", ".m4v", ".mpg", ".mpeg", ".wmv", ".webm")
OVERLAY_SUFFIX, PICTURE_SUFFIX = ".overlay.mp4", ".check.png"


def open_recording(path: Path | str) -> Recording:
    """A video, an AAA `.ult` file, an image or a folder of images."""
    # PyAV and SciPy are slow to import, and a run needs only one of them.
    path = Path(path)
    if not path.is_dir():
        require_file(path)
        if path.suffix.lower() == ".ult":
            from tongue_jax.io.ult import Ult

            return Ult(path)
    if path.is_dir() or path.suffix.lower() in IMAGE_SUFFIXES:
        return Images(path, images_in(path) if path.is_dir() else [path])
    from tongue_jax.io.video import Video

    return Video(path)


def recordings_in(path: Path, skip: Path) -> list[Path]:
    """The recordings at or under a path, leaving out the folder `skip`.

    A folder's images are one recording, unless it holds videos: then they are taken to be screenshots.
    """
    if not path.is_dir():
        return [path]
    shown = natsorted(entry for entry in path.iterdir() if not entry.name.startswith("."))
    files = [
        entry for entry in shown if entry.suffix.lower() in (*VIDEO_SUFFIXES, ".ult") and entry.is_file()
    ]
    files = [file for file in files if not file.name.endswith(OVERLAY_SUFFIX)]
    if not files and any(not image.name.endswith(PICTURE_SUFFIX) for image in images_in(path)):
        return [path]
    folders = [entry for entry in shown if entry.is_dir() and not entry.is_symlink()]
    return files + [
        found
        for folder in folders
        if folder.resolve() != skip.resolve()
        for found in recordings_in(folder, skip)
    ]
