"""Keeping out the other users of a shared Linux computer, all of whom can reach its loopback address."""

import errno
import os
import socket
from pathlib import Path

# An administrator can read the files anyway, and forwards the ports of WSL and containers.
ROOT = 0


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
    tables = (table.read_text() for table in Path("/proc/net").glob("tcp*"))
    rows = (line.split() for table in tables for line in table.splitlines())
    return any(
        int(user) not in (os.geteuid(), ROOT) or inode == "0"
        for _, local, remote, _, _, _, _, user, _, inode, *_ in rows
        if local.endswith(f":{their_port:04X}") and remote.endswith(f":{our_port:04X}")
    )
