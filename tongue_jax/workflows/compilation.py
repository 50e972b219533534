"""Process-wide settings of JAX, which the commands make and a script may ask for."""

import logging
import os
import sys

import platformdirs

from tongue_jax.threads import cores


def enable_compilation_cache() -> None:
    """Store compiled code in the user's cache folder, unless JAX was given a folder already.

    The commands call this. Importing the package changes no JAX setting, so a script must ask for it.
    XLA's own log is turned off, because JAX 0.10 falsely warns of another processor at each load.
    """
    if "jax" not in sys.modules:  # and a command may never need it
        os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
        os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", platformdirs.user_cache_dir("tongue-jax"))
        os.environ["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0"
        return
    import jax

    if jax.config.values["jax_compilation_cache_dir"] is None:
        jax.config.update("jax_compilation_cache_dir", platformdirs.user_cache_dir("tongue-jax"))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
    if logging.getLogger("jax").level == logging.NOTSET:
        for level in ("CRITICAL", "NOTSET"):  # the second restores only Python's log
            jax.config.update("jax_logging_level", level)


def share_cores() -> None:
    """Leave half of the cores to decoding, and let each worker thread run its own batches.

    Otherwise XLA splits small products over all cores, and its threads spin while they wait. This has
    an effect only before JAX's first computation.
    """
    os.environ.setdefault("PJRT_NPROC", str(max(cores() // 2, 1)))
    import jax

    jax.config.update("jax_cpu_enable_async_dispatch", False)


def share_gpu() -> None:
    """JAX would reserve three quarters of a GPU's memory, and leave too little for a second process."""
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
