"""Tracking many recordings: where each one's results go."""

from collections.abc import Sequence
from pathlib import Path

from tongue_jax.errors import require
from tongue_jax.io.recordings import recordings_in


def plan(inputs: Sequence[Path], out: Path) -> list[tuple[Path, Path]]:
    """Each recording with its folder of results, which mirrors the tree that it was found in."""
    jobs: dict[tuple[Path, str], Path] = {}
    for given in inputs:
        found = recordings_in(given, out)
        require(found, f"{given} holds no videos, AAA .ult files or images. Check the folder.")
        for source in found:
            folder = out if source == given else out / source.parent.relative_to(given)
            name = source.resolve().name if source.is_dir() else source.stem
            other = jobs.setdefault((folder, name.casefold()), source)
            require(
                other.resolve() == source.resolve(),
                f"{other} and {source} would both write {folder / name}.csv. "
                "Track them one at a time, each with its own --out.",
            )
    return [(source, folder) for (folder, _), source in jobs.items()]
