"""The array type of the pure functions, which take NumPy's arrays as readily as JAX's."""

import itertools
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

import jax
import numpy as np
from jaxtyping import Shaped

Array: TypeAlias = jax.Array | np.ndarray
# Frames that are worked on at once.
BATCH = 16


def pad_rows(values: Shaped[np.ndarray, "rows ..."], rows: int) -> Shaped[np.ndarray, "padded ..."]:
    """Repeat the last row up to a fixed count, so that a short batch compiles nothing new."""
    if len(values) == rows:
        return values
    return values[np.minimum(np.arange(rows), len(values) - 1)]


def in_batches(function: Callable, *arrays: Array, size: int = BATCH) -> Any:
    """Apply a jitted function to `size` rows at a time, and join the arrays that it returns."""
    rows = len(arrays[0])
    parts = [
        function(*(pad_rows(np.asarray(array)[start : start + size], size) for array in arrays))
        for start in range(0, rows, size)
    ]
    return jax.tree.map(lambda *pieces: np.concatenate(pieces)[:rows], *parts)


def batched(items: Iterator, size: int) -> Iterator[list]:
    """`itertools.batched`, which Python 3.11 lacks."""
    while batch := list(itertools.islice(items, size)):
        yield batch
