"""The streamable HTTP transport: with sessions and resumption until 2025-11-25, and without them since."""

import threading
import time
from contextlib import suppress

import web
from config import Entry
from connection import Connection, Handler, in_background
from protocol import MODERN, Failure, Json, SessionExpired, StreamLost, warn

ACK_S = 5
RECONNECT_MS = 250
LONGEST_BACKOFF_S = 5
RESUME_ATTEMPTS = 3


class StreamableHttp(Connection):
    def __init__(self, entry: Entry, handler: Handler) -> None:
        super().__init__(handler)
        self.entry = entry
        self.session_id: str | None = None
        self.exchanges: dict[int, web.Exchange] = {}
        self.standalone = web.Exchange()
        self.closed = False
        # Until a GET has worked, a 404 may only mean that the server has no route for it.
        self.has_streamed = False

    def open(self, exchange: web.Exchange, method: str, more: dict[str, str], body: Json | None = None) -> web.Response:
        headers = self.entry.headers | more
        if self.session_id:
            headers["Mcp-Session-Id"] = self.session_id
        if self.revision and self.revision >= "2025-06-18":
            headers["MCP-Protocol-Version"] = self.revision
        return exchange.open(method, self.entry.url, headers, body)

    def post(self, exchange: web.Exchange, message: Json, headers: dict[str, str]) -> web.Response:
        response = self.open(exchange, "POST", headers | {"Accept": f"application/json, {web.EVENT_STREAM}"}, message)
        if response.status == 404 and self.session_id:
            self.lost = SessionExpired("HTTP 404: the session has expired")
            raise self.lost
        if response.status >= 400:
            raise web.refusal(response)
        return response

    def send(self, message: Json, headers: dict[str, str]) -> None:
        if "method" in message and "id" in message:
            self.exchanges[message["id"]] = web.Exchange()
            in_background(self.ask, message, headers)
            return
        try:
            self.post(web.Exchange(ACK_S), message, headers).close()
        except (Failure, *web.BROKEN) as cause:
            warn(f"a message was not accepted: {cause}")

    def ask(self, request: Json, headers: dict[str, str]) -> None:
        id = request["id"]
        try:
            response = self.post(self.exchanges[id], request, headers)
            if request["method"] == "initialize":
                self.session_id = response.getheader("Mcp-Session-Id")
            if web.is_stream(response):
                self.follow(id, response)
            elif id not in self.receive(response.read()):
                raise Failure(f"HTTP {response.status} held no response, but {response.getheader('Content-Type')}")
        except Failure as cause:
            self.settle(id, cause)
        except web.BROKEN as cause:
            self.settle(id, StreamLost(f"the connection broke: {cause}"))
        finally:
            del self.exchanges[id]

    def follow(self, id: int, response: web.Response) -> None:
        """Reads a reply stream up to the response, and resumes it when it ends before that."""
        events, attempts = web.Events(), 0
        stream: web.Response | None = response
        while True:
            resumed_from = events.last_id
            for event in events.read(stream) if stream else ():
                if event.name == b"message" and id in self.receive(event.data):
                    return
            attempts = attempts + 1 if events.last_id == resumed_from else 0
            if self.revision == MODERN or not events.last_id or attempts == RESUME_ATTEMPTS:
                raise StreamLost("the reply stream ended without a response")
            self.pause(events)
            if id not in self.pending:
                return
            stream = self.get(self.exchanges[id], events)

    def pause(self, events: web.Events) -> None:
        # The `retry` field became part of MCP in 2025-11-25.
        is_asked = events.retry_ms is not None and (self.revision is None or self.revision >= "2025-11-25")
        time.sleep((events.retry_ms if is_asked else RECONNECT_MS) / 1000)

    def get(self, exchange: web.Exchange, events: web.Events) -> web.Response | None:
        """An event stream that goes on after `events`, if the server gives one."""
        resume = {"Last-Event-ID": events.last_id} if events.last_id else {}
        try:
            response = self.open(exchange, "GET", resume | {"Accept": web.EVENT_STREAM})
        except (Failure, *web.BROKEN):
            return None
        if response.status == 404 and self.has_streamed:
            self.lost = SessionExpired("HTTP 404: the session has expired")
        self.has_streamed |= web.is_stream(response)
        return response if web.is_stream(response) else None

    def initialized(self) -> None:
        super().initialized()
        answered = threading.Event()
        in_background(self.listen, answered)
        answered.wait(1)

    def listen(self, answered: threading.Event) -> None:
        """Keeps the standalone stream open, unless the server refuses it."""
        events, reopened = web.Events(), 0
        while not self.closed and (stream := self.get(self.standalone, events)):
            answered.set()
            for event in events.read(stream):
                if event.name == b"message":
                    self.receive(event.data)
            self.pause(events)
            time.sleep(min(reopened, LONGEST_BACKOFF_S))
            reopened += 1
        answered.set()

    def cancel(self, id: int) -> None:
        if self.revision != MODERN:
            super().cancel(id)
        if exchange := self.exchanges.get(id):
            exchange.abort()

    def close(self) -> None:
        self.closed = True
        if self.session_id and not self.lost:
            with suppress(Failure, *web.BROKEN):
                self.open(web.Exchange(ACK_S), "DELETE", {})
        # Requests that are under way in a lost session get their own 404, and are then sent again.
        requests = [] if isinstance(self.lost, SessionExpired) else self.exchanges.values()
        for exchange in [self.standalone, *requests]:
            exchange.abort()
