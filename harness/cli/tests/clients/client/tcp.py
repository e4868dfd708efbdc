"""A custom transport: the lines of stdio on a TCP connection."""

import json
import socket
from contextlib import suppress
from urllib.parse import urlsplit

from config import Entry
from connection import Connection, Handler, in_background
from protocol import Failure, Json, Unreachable


class Tcp(Connection):
    def __init__(self, entry: Entry, handler: Handler) -> None:
        super().__init__(handler)
        address = urlsplit(entry.url)
        try:
            self.socket = socket.create_connection((address.hostname, address.port))
        except OSError as cause:
            raise Unreachable(f"cannot connect to {address.netloc}: {cause}") from None
        in_background(self.read)

    def send(self, message: Json, headers: dict[str, str]) -> None:
        with suppress(OSError):
            self.socket.sendall(frame(json.dumps(message).encode()))

    def read(self) -> None:
        with suppress(OSError):
            for line in self.socket.makefile("rb"):
                self.receive(line)
        self.lose(Failure("the server closed the connection"))

    def close(self) -> None:
        with suppress(OSError):
            self.socket.shutdown(socket.SHUT_RDWR)


def frame(message: bytes) -> bytes:
    return message + b"\n"
