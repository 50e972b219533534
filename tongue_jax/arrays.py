"""The array type of the pure functions, which take NumPy's arrays as readily as JAX's."""

from typing import TypeAlias

import jax
import numpy as np
from jaxtyping import Shaped

Array: TypeAlias = jax.Array | np.ndarray


def pad_rows(values: Shaped[np.ndarray, "rows ..."], rows: int) -> Shaped[np.ndarray, "padded ..."]:
    """Repeat the last row up to a fixed count, so that a short batch compiles nothing new."""
    if len(values) == rows:
        return values
    return values[np.minimum(np.arange(rows), len(values) - 1)]
