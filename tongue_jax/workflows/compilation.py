"""Keeping compiled code between runs."""

import jax
import platformdirs


def enable_compilation_cache() -> None:
    """Store compiled code in the user's cache folder, unless JAX was given a folder already.

    The commands call this. Importing the package changes no JAX setting, so a script must ask for it.
    """
    if jax.config.values["jax_compilation_cache_dir"] is None:
        jax.config.update("jax_compilation_cache_dir", platformdirs.user_cache_dir("tongue-jax"))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
