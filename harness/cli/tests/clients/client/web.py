"""HTTP requests and server-sent events."""

import http.client
import json
import socket
from contextlib import suppress
from typing import Iterator, NamedTuple
from urllib.parse import urljoin, urlsplit

from protocol import Failure, Json, RpcError, Unreachable

EVENT_STREAM = "text/event-stream"
BROKEN = (OSError, http.client.HTTPException)
MAX_REDIRECTS = 5

Response = http.client.HTTPResponse


class Exchange:
    """One request, which another thread can break off."""

    def __init__(self, seconds: float | None = None) -> None:
        self.seconds = seconds
        self.socket: socket.socket | None = None

    def open(self, method: str, url: str, headers: dict[str, str], body: Json | None = None) -> Response:
        """Follows the redirects that keep the method and the origin."""
        for _ in range(MAX_REDIRECTS):
            response = self.send(method, url, headers, body)
            if not 300 <= response.status < 400:
                return response
            target = urljoin(url, response.getheader("location", ""))
            if response.status not in (307, 308) or not same_origin(url, target):
                raise Unreachable(f"refused a {response.status} redirect to {target}")
            url = target
        raise Unreachable("too many redirects")

    def send(self, method: str, url: str, headers: dict[str, str], body: Json | None) -> Response:
        parts = urlsplit(url)
        kind = http.client.HTTPSConnection if parts.scheme == "https" else http.client.HTTPConnection
        try:
            connection = kind(parts.netloc, timeout=self.seconds)
            connection.connect()
        except BROKEN as cause:
            raise Unreachable(f"cannot connect to {parts.netloc}: {cause}") from None
        self.socket = connection.sock
        path = parts._replace(scheme="", netloc="", fragment="").geturl() or "/"
        if body is None:
            connection.request(method, path, None, headers)
        else:
            connection.request(method, path, json.dumps(body).encode(), headers | {"Content-Type": "application/json"})
        return connection.getresponse()

    def abort(self) -> None:
        if self.socket:
            with suppress(OSError):
                self.socket.shutdown(socket.SHUT_RDWR)


def same_origin(one: str, other: str) -> bool:
    return urlsplit(one)[:2] == urlsplit(other)[:2]


def is_stream(response: Response) -> bool:
    return response.status == 200 and response.headers.get_content_type() == EVENT_STREAM


def refusal(response: Response) -> Failure:
    """The JSON-RPC error in the body, or else the status and the body's beginning."""
    body = response.read()
    with suppress(ValueError, KeyError, TypeError):
        error = json.loads(body)["error"]
        return RpcError(error["code"], f"HTTP {response.status}: {error['message']}", error.get("data"))
    return Failure(f"HTTP {response.status} {response.reason}: {body[:200].decode(errors='replace')}")


class Event(NamedTuple):
    name: bytes
    data: bytes


class Events:
    """Reads an event stream, and keeps what is needed to resume it."""

    def __init__(self) -> None:
        self.last_id = ""
        self.retry_ms: int | None = None

    def read(self, response: Response) -> Iterator[Event]:
        name, data, id = b"", [], self.last_id
        for line in lines(response):
            field, _, value = line.removeprefix(b"\xef\xbb\xbf").partition(b":")
            value = value.removeprefix(b" ")
            if not line:
                self.last_id = id
                if any(data):
                    yield Event(name or b"message", b"\n".join(data))
                name, data = b"", []
            elif field == b"event":
                name = value
            elif field == b"data":
                data.append(value)
            elif field == b"id":
                id = value.decode("latin-1")
            elif field == b"retry" and value.isdigit():
                self.retry_ms = int(value)


def lines(response: Response) -> Iterator[bytes]:
    """Ends where the stream ends or breaks. A line that ends in CR is given at once, though an LF may follow."""
    line, after_cr = bytearray(), False
    with suppress(*BROKEN):
        while chunk := response.read1(1 << 16):
            for piece in chunk.removeprefix(b"\n" if after_cr else b"").splitlines(keepends=True):
                line += piece
                if piece.endswith((b"\r", b"\n")):
                    yield bytes(line.rstrip(b"\r\n"))
                    line.clear()
            after_cr = chunk.endswith(b"\r")
