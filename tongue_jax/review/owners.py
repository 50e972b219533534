"""Keeping out the other users of a shared computer, all of whom can reach its loopback address.

Linux tells whose a connection is. Elsewhere, the page's address holds a secret.
"""

import errno
import os
import secrets
import socket
from collections.abc import Callable
from pathlib import Path

import platformdirs

# An administrator can read the files anyway, and forwards the ports of WSL and containers.
ROOT = 0
SOCKET_TABLES = Path("/proc/net")
SECRET_FILE = platformdirs.user_config_path("tongue-jax") / "review-secret"


def for_owner(app: Callable) -> tuple[Callable, str]:
    """The application to serve, and the path of its page."""
    from werkzeug.exceptions import Forbidden
    from werkzeug.middleware.dispatcher import DispatcherMiddleware

    if (SOCKET_TABLES / "tcp").exists():
        return app, "/"
    # A cookie would not do: browsers send it to every port, and so to other users' servers.
    path, refusal = f"/{_secret()}", Forbidden("Open the whole address that tongue-jax review printed.")
    return DispatcherMiddleware(refusal, {path: app}), f"{path}/"


def _secret() -> str:
    """It is kept, so that an open page can still save its edits after the server is started again."""
    SECRET_FILE.parent.mkdir(parents=True, exist_ok=True)
    SECRET_FILE.touch(0o600)
    if not SECRET_FILE.read_text().strip():
        SECRET_FILE.write_text(secrets.token_hex(16))
    return SECRET_FILE.read_text().strip()


class OwnersListener(socket.socket):
    """Hangs up on other users' connections. One through `ssh -L` belongs to whoever logged in."""

    def accept(self) -> tuple[socket.socket, tuple[str, int]]:
        connection, address = super().accept()
        if _is_foreign(address[1], self.getsockname()[1]):
            connection.close()
            raise ConnectionAbortedError(errno.ECONNABORTED, "The connection is another user's.")
        return connection, address


def _is_foreign(their_port: int, our_port: int) -> bool:
    """By the kernel's tables of sockets. One that was closed at once has no inode, and no known owner."""
    tables = (table.read_text() for table in SOCKET_TABLES.glob("tcp*"))
    rows = (line.split() for table in tables for line in table.splitlines())
    return any(
        int(user) not in (os.geteuid(), ROOT) or inode == "0"
        for _, local, remote, _, _, _, _, user, _, inode, *_ in rows
        if local.endswith(f":{their_port:04X}") and remote.endswith(f":{our_port:04X}")
    )
