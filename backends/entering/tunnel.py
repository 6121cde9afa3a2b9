"""Many TCP connections over one pair of pipes, so that a forward costs its scheduler one step.

Both ends run this file: on the node, as `python3 -c TEXT PORT`, with any Python from 3.8 on. A
message is a line, as srun holds back anything less: a connection's number, and then `open`,
`end`, or `=` and data in base64.
"""

from __future__ import annotations

import base64
import contextlib
import re
import socket
import sys
import threading
from typing import IO

LISTENING, SILENT = b"jobterm: listening\n", b"jobterm: silent\n"


class Tunnel:
    def __init__(self, incoming: IO[bytes], outgoing: IO[bytes]) -> None:
        self._incoming, self._outgoing = incoming, outgoing
        self._open: dict[int, socket.socket] = {}  # each closes once both directions drop it
        self._writing = threading.Lock()

    def offer(self, number: int, connection: socket.socket) -> None:
        """Have the other end connect to its port for this connection."""
        self._open[number] = connection
        self._send(number, b"open")
        threading.Thread(target=self._pump, args=(number, connection), daemon=True).start()

    def run(self, port: int = 0) -> None:
        """Deliver what the other end sends, until it is gone."""
        for line in self._incoming:
            if message := re.fullmatch(rb"(\d+) (open|end|=\S+)\s*", line):
                self._deliver(int(message[1]), message[2], port)
        for number in list(self._open):
            self._deliver(number, b"end", port)

    def _deliver(self, number: int, message: bytes, port: int) -> None:
        try:
            if message == b"open":
                connection = self._open[number] = connect(port)
                threading.Thread(target=self._pump, args=(number, connection), daemon=True).start()
            elif message == b"end" and number in self._open:
                self._open.pop(number).shutdown(socket.SHUT_WR)
            elif number in self._open:
                self._open[number].sendall(base64.b64decode(message[1:]))
        except OSError:
            self._open.pop(number, None)
            self._send(number, b"end")

    def _pump(self, number: int, connection: socket.socket) -> None:
        with contextlib.suppress(OSError):
            while data := connection.recv(1 << 16):
                self._send(number, b"=" + base64.b64encode(data))
        self._send(number, b"end")

    def _send(self, number: int, message: bytes) -> None:
        with self._writing, contextlib.suppress(OSError, ValueError):
            self._outgoing.write(b"%d %s\n" % (number, message))
            self._outgoing.flush()


def connect(port: int) -> socket.socket:
    """Reach a port of this node. A server may listen on its loopback, or under its name alone."""
    try:
        return socket.create_connection(("localhost", port))
    except OSError:
        return socket.create_connection((socket.gethostname(), port))


def main(port: int) -> None:
    try:
        connect(port).close()
        sys.stdout.buffer.write(LISTENING)
    except OSError:
        sys.stdout.buffer.write(SILENT)
    sys.stdout.flush()
    Tunnel(sys.stdin.buffer, sys.stdout.buffer).run(port)


if __name__ == "__main__":
    main(int(sys.argv[1]))
