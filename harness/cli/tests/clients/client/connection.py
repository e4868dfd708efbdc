"""JSON-RPC over one connection. Each transport is a subclass."""

import itertools
import json
import queue
import threading
from typing import Any, Callable

from protocol import Failure, Json, RpcError, TimedOut, warn

Handler = Callable[[str, Json], Json | None]

# One count for all connections, so that a request that is sent again never has its old id.
IDS = itertools.count(1)


def in_background(work: Callable[..., object], *args: object) -> threading.Thread:
    thread = threading.Thread(target=work, args=args, daemon=True)
    thread.start()
    return thread


class Connection:
    def __init__(self, handler: Handler) -> None:
        """`handler` gets the server's requests and notifications."""
        self.handler = handler
        self.revision: str | None = None
        self.lost: Failure | None = None
        self.pending: dict[int, queue.SimpleQueue[Json | Failure]] = {}

    def send(self, message: Json, headers: dict[str, str]) -> None:
        raise NotImplementedError

    def close(self) -> None:
        raise NotImplementedError

    def initialized(self) -> None:
        self.notify("notifications/initialized", {})

    def cancel(self, id: int) -> None:
        self.notify("notifications/cancelled", {"requestId": id, "reason": "timed out"})

    def notify(self, method: str, params: Json) -> None:
        self.send({"jsonrpc": "2.0", "method": method, "params": params}, {})

    def begin(self, method: str, params: Json, headers: dict[str, str]) -> int:
        id = next(IDS)
        self.pending[id] = queue.SimpleQueue()
        if self.lost:
            raise self.lost
        self.send({"jsonrpc": "2.0", "id": id, "method": method, "params": params}, headers)
        return id

    def request(self, method: str, params: Json, headers: dict[str, str], seconds: float) -> Json:
        id = self.begin(method, params, headers)
        try:
            reply = self.pending[id].get(timeout=seconds)
        except queue.Empty:
            # `initialize` must not be cancelled, and a server that ignores the probe still awaits `initialize`.
            if method not in ("initialize", "server/discover"):
                self.cancel(id)
            raise TimedOut(f"{method} timed out after {seconds:g} s") from None
        finally:
            del self.pending[id]
        if isinstance(reply, Failure):
            raise reply
        if reply.get("error") or not isinstance(reply.get("result"), dict):
            raise RpcError.of(reply.get("error"))
        return reply["result"]

    def settle(self, id: Any, reply: Json | Failure) -> None:
        """Only the first reply to a request that is still awaited counts."""
        if isinstance(id, int) and (waiting := self.pending.get(id)):
            waiting.put(reply)

    def lose(self, cause: Failure) -> None:
        self.lost = cause
        for id in list(self.pending):
            self.settle(id, cause)

    def receive(self, text: bytes) -> list[Any]:
        """Acts on one message or batch, and returns the ids of the responses in it."""
        try:
            parsed = json.loads(text)
        except ValueError:
            warn(f"skipped text that is no message: {text[:200]!r}")
            return []
        answered = []
        for message in parsed if isinstance(parsed, list) else [parsed]:
            if not isinstance(message, dict) or message.get("jsonrpc") != "2.0":
                warn(f"skipped JSON that is no message: {text[:200]!r}")
            elif "method" in message:
                self.serve(message)
            else:
                self.settle(message.get("id"), message)
                answered.append(message.get("id"))
        return answered

    def serve(self, message: Json) -> None:
        try:
            outcome: Json = {"result": self.handler(message["method"], message.get("params") or {})}
        except RpcError as error:
            outcome = {"error": {"code": error.code, "message": error.message}}
        if "id" in message:
            self.send({"jsonrpc": "2.0", "id": message["id"], **outcome}, {})
