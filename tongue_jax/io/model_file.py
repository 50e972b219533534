"""The model file: safetensors arrays, with the structure, settings and provenance as JSON in its header."""

import dataclasses
import hashlib
import importlib
import json
from pathlib import Path
from typing import Any

import jax
import numpy as np
import safetensors
import safetensors.numpy

from tongue_jax import __version__
from tongue_jax.errors import require
from tongue_jax.io.files import damage_as, refuse_existing, require_file, whole_file

FORMAT_VERSION = 1

# The only classes that a file can name, and their modules. Their field names are part of the format.
CLASSES = {
    "ShapePrior": "shape.prior",
    "ShapeModel": "shape.model",
    "Predictor": "shape.predictors",
    "MappedPredictor": "shape.predictors",
    "EvenPredictor": "shape.predictors",
    "Population": "shape.population",
    "Grid": "geometry.grid",
    "Fan": "geometry.fan",
    "Window": "geometry.window",
    "PlacedGrid": "tracking.aam.profiles",
    "AamSettings": "tracking.aam.settings",
    "Appearance": "tracking.aam.model",
    "AppearanceModel": "tracking.aam.model",
    "TextureModel": "tracking.aam.texture",
    "BandModel": "tracking.aam.band",
    "Student": "tracking.aam.band",
    "NetworkModel": "tracking.network.model",
    "Network": "tracking.network.layers",
    "Layer": "tracking.network.layers",
    "Refiner": "tracking.network.refiner",
}


def save_model(
    model: Any, path: Path | str, provenance: dict[str, Any] | None = None, *, overwrite: bool = False
) -> None:
    """Write a model, with anything worth knowing about where it came from."""
    path = Path(path)
    refuse_existing(path, overwrite)
    arrays: dict[str, np.ndarray] = {}
    structure = json.dumps(_encode(model, "model", arrays))
    header = {
        "format_version": FORMAT_VERSION,
        "structure": structure,
        "checksum": _checksum(structure, arrays),
        "provenance": {"tongue_jax": __version__, **(provenance or {})},
    }
    with whole_file(path) as draft:
        draft.write_bytes(safetensors.numpy.save(arrays, {"tongue_jax": json.dumps(header, default=str)}))


def load_model(path: Path | str) -> Any:
    """Read a model of any kind. Nothing in the file is run."""
    header, arrays = _read(Path(path))
    with damage_as(f"{path} holds a kind of model that this tongue-jax lacks. Upgrade."):
        return _decode(json.loads(header["structure"]), arrays)


def model_provenance(path: Path | str) -> dict[str, Any]:
    """What was recorded about the model's origin, and its checksum."""
    header, _ = _read(Path(path))
    return {**header["provenance"], "checksum": header["checksum"]}


def is_model_file(path: Path) -> bool:
    """Whether the file starts as safetensors files do: with a length of eight bytes, then JSON."""
    require_file(path)
    with path.open("rb") as file:
        return file.read(9)[4:] == b"\0\0\0\0{"


def _read(path: Path) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    require_file(path, max_gigabytes=1)
    damaged = f"{path} is damaged, or is not a tongue-jax model. Copy it again, or train a new one."
    with damage_as(damaged, safetensors.SafetensorError):
        with safetensors.safe_open(path, "numpy") as file:
            header = json.loads(file.metadata()["tongue_jax"])
            arrays = {name: file.get_tensor(name) for name in file.offset_keys()}
        newer = header["format_version"] > FORMAT_VERSION
        require(not newer, f"{path} was written by a newer tongue-jax. Upgrade to read it.")
        require(header["checksum"] == _checksum(header["structure"], arrays), damaged)
        require(isinstance(header["provenance"], dict), damaged)
    return header, arrays


def _checksum(structure: str, arrays: dict[str, np.ndarray]) -> str:
    digest = hashlib.sha256(structure.encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"{name}{array.dtype}{array.shape}".encode() + array.tobytes())
    return digest.hexdigest()


def _encode(value: Any, name: str, arrays: dict[str, np.ndarray]) -> Any:
    if isinstance(value, np.ndarray | jax.Array):
        arrays[name] = np.array(value, order="C")
        return {"array": name}
    if isinstance(value, tuple | list):
        return [_encode(item, f"{name}.{index}", arrays) for index, item in enumerate(value)]
    if dataclasses.is_dataclass(value):
        if type(value).__name__ not in CLASSES:
            raise TypeError(f"{type(value).__name__} is not a class that model files hold.")
        names = [field.name for field in dataclasses.fields(value)]
        fields = {field: _encode(getattr(value, field), f"{name}.{field}", arrays) for field in names}
        return {"class": type(value).__name__, "fields": fields}
    return value.item() if isinstance(value, np.generic) else value


def _decode(node: Any, arrays: dict[str, np.ndarray]) -> Any:
    if isinstance(node, list):
        return tuple(_decode(item, arrays) for item in node)
    if not isinstance(node, dict):
        return node
    if "array" in node:
        return arrays[node["array"]]
    kind = getattr(importlib.import_module(f"tongue_jax.{CLASSES[node['class']]}"), node["class"])
    return kind(**{name: _decode(item, arrays) for name, item in node["fields"].items()})
