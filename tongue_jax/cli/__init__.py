"""Argument parsing and progress bars. Commands import what they need when they run, so that help is quick."""

import gc
import sys

from cyclopts import App, Parameter

from tongue_jax import __version__
from tongue_jax.cli import contours, data, review, shape, tracking, training
from tongue_jax.errors import InputError
from tongue_jax.workflows.compilation import share_gpu

app = App(
    name="tongue-jax",
    help="Tongue contours from ultrasound and articulography.",
    version=__version__,
    default_parameter=Parameter(negative=()),
    result_action="return_value",
)
COMMANDS: tuple = (tracking.demo, tracking.track, training.train, training.adapt, training.evaluate)
for command in (*COMMANDS, *contours.COMMANDS, *review.COMMANDS, shape.app, data.app):
    app.command(command)


def run() -> None:
    """The program's entry point."""
    # JAX makes a million lasting objects. Searching them for garbage, at work and at exit, costs a second.
    gc.set_threshold(200_000, 20, 100)
    share_gpu()
    try:
        main()
    finally:
        gc.freeze()


def main(arguments: list[str] | None = None) -> None:
    try:
        app(arguments)
    except InputError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        sys.exit(f"Error: {error.filename}: {error.strerror}. Check that the file is there and can be read.")
