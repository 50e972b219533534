"""Tongue contours from ultrasound and articulography. `__init__.pyi` lists the public API."""

import lazy_loader

__version__ = "0.6.0"

# Names load on first use, so that `tongue-jax --help` does not wait for JAX.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
