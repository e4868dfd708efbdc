"""The HTTP+SSE transport of 2024-11-05."""

import queue
from urllib.parse import urljoin

import web
from config import Entry
from connection import Connection, Handler, in_background
from protocol import Failure, Json, Unreachable


class HttpSse(Connection):
    def __init__(self, entry: Entry, handler: Handler) -> None:
        super().__init__(handler)
        self.entry = entry
        self.stream = web.Exchange()
        self.outbox: queue.SimpleQueue[Json | None] = queue.SimpleQueue()
        self.writer = None
        in_background(self.read)

    def send(self, message: Json, headers: dict[str, str]) -> None:
        self.outbox.put(message)

    def read(self) -> None:
        try:
            response = self.stream.open("GET", self.entry.url, self.entry.headers | {"Accept": web.EVENT_STREAM})
            if not web.is_stream(response):
                raise web.refusal(response)
            for event in web.Events().read(response):
                if event.name == b"message":
                    self.receive(event.data)
                elif event.name == b"endpoint" and not self.writer:
                    endpoint = urljoin(self.entry.url, event.data.decode())
                    if not web.same_origin(self.entry.url, endpoint):
                        raise Unreachable(f"refused an endpoint of another origin: {endpoint}")
                    self.writer = in_background(self.write, endpoint)
            raise Failure("the server closed the event stream")
        except (Failure, *web.BROKEN) as cause:
            self.lose(Unreachable(str(cause)))

    def write(self, endpoint: str) -> None:
        while message := self.outbox.get():
            try:
                response = web.Exchange(seconds=10).open("POST", endpoint, self.entry.headers, message)
                if response.status >= 400:
                    raise web.refusal(response)
            except (Failure, *web.BROKEN) as cause:
                if "method" in message:
                    self.settle(message.get("id"), Failure(str(cause)))

    def close(self) -> None:
        self.outbox.put(None)
        if self.writer:
            self.writer.join(2)
        self.stream.abort()
