"""Serving the page to this computer alone."""

import logging
import mimetypes
import socket
import threading
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

from tongue_jax.errors import InputError, require
from tongue_jax.review.owners import OwnersListener, for_owner

LOOPBACK = "127.0.0.1"
# The same port each time lets an open page find a server that was started again.
USUAL_PORTS = range(8642, 8662)
# As many as a browser opens to one server, and some for a second tab.
THREADS = 8


def serve_review(
    folder: Path | str, *, port: int | None = None, adapt_steps: int = 250, ready: Callable = print
) -> None:
    """Serve the results in a folder until interrupted. `ready` is given the page's address.

    Without a `port`, the first free one from 8642 is used. With 0, the system chooses.
    """
    require(
        all(map(find_spec, ("flask", "waitress", "filelock"))),
        "The review page needs an extra. Run: pip install 'tongue-jax[review]'",
    )
    require(port is None or 0 <= port < 2**16, f"--port is {port}. Choose from 1024 to 65535.")
    require(adapt_steps >= 1, "--adapt-steps must be at least 1.")
    import waitress

    from tongue_jax.review.adapting import Adapting
    from tongue_jax.review.app import create_app, warm_up
    from tongue_jax.review.results import Results

    # Windows' registry may call scripts plain text, which browsers refuse to run.
    mimetypes.add_type("text/javascript", ".js")
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    adapting = Adapting(adapt_steps)
    app, path = for_owner(create_app(Results(Path(folder)), adapting))
    with listening(port) as listener:
        server = waitress.create_server(app, sockets=[listener], threads=THREADS)
        threading.Thread(target=warm_up).start()
        ready("http://{}:{}{}".format(*listener.getsockname(), path))
        try:
            server.run()
        finally:
            adapting.stop()


def listening(port: int | None) -> socket.socket:
    for number in [*USUAL_PORTS, 0] if port is None else [port]:
        try:
            return OwnersListener(fileno=socket.create_server((LOOPBACK, number)).detach())
        except OSError:
            continue
    raise InputError(f"Port {port} is in use or reserved. Choose another with --port, or leave it out.")
