"""Files that are written whole or not at all, and never over a user's own."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from tongue_jax.errors import InputError, require


def require_file(path: Path) -> None:
    require(path.exists(), f"{path} does not exist. Check the spelling and the folder.")
    require(path.is_file(), f"{path} is a folder. Name a file inside it.")
    require(path.stat().st_size, f"{path} is empty. Export or copy it again.")


def refuse_existing(path: Path, overwrite: bool) -> None:
    require(not path.is_dir(), f"{path} is a folder. Name a file to write.")
    require(
        overwrite or not path.exists(), f"{path} exists already. Choose another name, or pass --overwrite."
    )


@contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """Yields a hidden path to write to, which becomes `path` only if the block succeeds.

    Its name is fixed, so that the next run clears up after one that was killed.
    """
    created = [folder for folder in path.parents if not folder.exists()]
    draft = path.with_name(f".partial-{path.name}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield draft
        draft.replace(path)
    except BaseException as error:
        with suppress(OSError):
            draft.unlink(missing_ok=True)
            for folder in created:
                folder.rmdir()
        if isinstance(error, OSError):
            raise InputError(
                f"{path} could not be written ({error.strerror or error}). "
                "Free some space, or choose another folder."
            ) from error
        raise
