"""Where the experiments find their data, and how they save their figures."""

import json
import os
import sys
from pathlib import Path
from typing import Any

import numpy as np


def data_folder() -> Path:
    if "TONGUE_JAX_DATA" not in os.environ:
        sys.exit("Set TONGUE_JAX_DATA to the folder of public recordings.")
    return Path(os.environ["TONGUE_JAX_DATA"])


def save(results: dict[str, Any], path: Path) -> None:
    def rounded(value: Any) -> Any:
        if isinstance(value, dict):
            return {str(key): rounded(item) for key, item in value.items()}
        return float(f"{value:.4g}") if isinstance(value, float | np.floating) else value

    text = json.dumps(rounded(results), indent=1)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text + "\n")
    print(text)
