"""The bundled models. Each has a card beside it."""

from pathlib import Path

TRACKER = Path(__file__).with_name("tracker.safetensors")
