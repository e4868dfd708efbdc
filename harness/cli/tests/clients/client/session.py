"""One server: agreeing on a revision, keeping it connected, and answering what it asks."""

import os
import threading
from urllib.parse import quote

import mirror
import protocol
from config import Entry
from connection import Connection
from protocol import MODERN, Failure, Json, RpcError, SessionExpired, Speaks, StreamLost, Unreachable

CLIENT = {"name": "small-client", "version": "1.0.0"}
RELATED_TASK = "io.modelcontextprotocol/related-task"
SUBSCRIPTION = "io.modelcontextprotocol/subscriptionId"
EXTENSIONS = {"io.modelcontextprotocol/tasks": {}}
PROBE_S = 2
MAX_ROUNDS = 8


class Session:
    def __init__(self, entry: Entry, speaks: Speaks) -> None:
        self.entry = entry
        self.speaks = speaks
        self.startup_s = entry.startup_timeout_ms / 1000
        self.connection: Connection | None = None
        self.connecting = threading.Lock()
        self.is_ready = False
        self.server_capabilities: Json = {}
        self.tools_changed = True
        # The resources that have changed, and what each subscription asks for.
        self.updated: set[str] = set()
        self.filters: dict[int, Json] = {}

    def connected(self) -> Connection:
        """The connection, which is made anew if it was lost."""
        with self.connecting:
            if not self.is_ready or self.connection.lost:
                self.tools_changed |= self.is_ready
                try:
                    self.negotiate_with_retry()
                except Failure:
                    self.close()
                    raise
                self.is_ready = True
            return self.connection

    def reopen(self) -> None:
        self.close()
        if self.entry.type == "stdio":
            from stdio import Stdio as Transport
        elif self.entry.type == "sse":
            from http_sse import HttpSse as Transport
        elif self.entry.type == "tcp":
            from tcp import Tcp as Transport
        else:
            from streamable_http import StreamableHttp as Transport
        self.connection = Transport(self.entry, self.answer)

    def close(self) -> None:
        self.is_ready = False
        if self.connection:
            self.connection.close()
            self.connection = None

    def negotiate_with_retry(self) -> None:
        """A remote server gets a second chance after a fault of the connection."""
        try:
            self.negotiate()
        except Failure as cause:
            if self.entry.type == "stdio" or not (isinstance(cause, StreamLost) or "HTTP 503" in str(cause)):
                raise
            self.negotiate()

    def negotiate(self) -> None:
        self.reopen()
        if not self.speaks.handshake:
            return self.discover(self.startup_s)
        if not self.speaks.modern or self.entry.type == "sse":
            return self.initialize()
        if self.speaks.discover_first and self.probe():
            return
        try:
            self.initialize()
        except RpcError as refusal:
            # A modern server may refuse `initialize` with any code. It may also have been too slow for the probe.
            try:
                self.discover(self.startup_s)
            except Failure as cause:
                raise Failure(f"initialize: {refusal}; server/discover: {cause}") from None

    def probe(self) -> bool:
        """Whether the server is modern. Anything but a modern answer or a modern error marks an older one."""
        try:
            self.discover(PROBE_S if self.entry.type == "stdio" else self.startup_s)
            return True
        except Unreachable:
            raise
        except Failure as cause:
            if isinstance(cause, RpcError) and cause.code in protocol.MODERN_ERRORS and not self.shares_older(cause):
                raise
        if self.connection.lost:
            self.reopen()
        return False

    def shares_older(self, refusal: RpcError) -> bool:
        """Whether the server refuses the revision, and names one with a handshake that this client speaks."""
        supported = refusal.data.get("supported", []) if isinstance(refusal.data, dict) else []
        return refusal.code == protocol.UNSUPPORTED_VERSION and any(it in supported for it in self.speaks.handshake)

    def discover(self, seconds: float) -> None:
        self.connection.revision = MODERN
        result = self.connection.request(*self.modern("server/discover", {}), seconds)
        if MODERN not in result.get("supportedVersions", []):
            raise Failure(f"unsupported protocol versions {result.get('supportedVersions')}")
        self.server_capabilities = result.get("capabilities") or {}
        if (self.server_capabilities.get("tools") or {}).get("listChanged"):
            self.listen({"toolsListChanged": True})

    def listen(self, wanted: Json) -> None:
        id = self.connection.begin(*self.modern("subscriptions/listen", {"notifications": wanted}))
        self.filters[id] = wanted

    def is_asked_for(self, kind: str, params: Json) -> bool:
        """A notification that names a subscription counts if that one asks for its kind."""
        wanted = self.filters.get(params.get("_meta", {}).get(SUBSCRIPTION))
        return wanted is None or kind in wanted

    def initialize(self) -> None:
        self.connection.revision = None
        offered = self.speaks.handshake[-1]
        params = {"protocolVersion": offered, "capabilities": capabilities(offered), "clientInfo": CLIENT}
        result = self.connection.request("initialize", params, {}, self.startup_s)
        agreed = result.get("protocolVersion")
        if agreed not in self.speaks.handshake:
            self.connection.revision = offered
            raise Failure(f"unsupported protocol version {agreed}")
        self.connection.revision = agreed
        self.server_capabilities = result.get("capabilities") or {}
        self.connection.initialized()

    def modern(self, method: str, params: Json) -> tuple[str, Json, dict[str, str]]:
        """A request's method, parameters and headers as 2026-07-28 has them."""
        meta = params.get("_meta", {}) | {
            "io.modelcontextprotocol/protocolVersion": MODERN,
            "io.modelcontextprotocol/clientInfo": CLIENT,
            "io.modelcontextprotocol/clientCapabilities": capabilities(MODERN),
        }
        return method, params | {"_meta": meta}, mirror.standard(method, params)

    def request(self, method: str, params: Json, seconds: float, mirrored: dict[str, str] = {}) -> Json:
        if self.connected().revision == MODERN:
            return self.request_with_input(method, params, seconds, mirrored)
        try:
            return self.connected().request(method, params, {}, seconds)
        except SessionExpired:
            return self.connected().request(method, params, {}, seconds)

    def request_with_input(self, method: str, params: Json, seconds: float, mirrored: dict[str, str]) -> Json:
        """Repeats the request for as long as the server asks for input."""
        retry: Json = {}
        for _ in range(MAX_ROUNDS):
            _, sent, headers = self.modern(method, params | retry)
            result = self.connected().request(method, sent, headers | mirrored, seconds)
            kind = result.get("resultType", "complete")
            if kind == "complete" or (kind == "task" and method == "tools/call"):
                return self.after_retry(result) if retry else result
            if kind != "input_required":
                raise Failure(f"an invalid result: unknown resultType {kind}")
            retry = {"requestState": result["requestState"]} if "requestState" in result else {}
            if asked := result.get("inputRequests"):
                answers = {key: self.answer(it["method"], it.get("params") or {}) for key, it in asked.items()}
                retry["inputResponses"] = answers
        raise Failure("the server keeps asking for input")

    def after_retry(self, result: Json) -> Json:
        """It rests on input that is no part of a cache's key."""
        return result | {"ttlMs": 0}

    def answer(self, method: str, params: Json) -> Json | None:
        revision = (self.connection and self.connection.revision) or max(self.speaks.handshake, default=MODERN)
        match method:
            case "notifications/tools/list_changed":
                self.tools_changed |= self.is_asked_for("toolsListChanged", params)
                return None
            case "notifications/resources/updated":
                if self.is_asked_for("resourceSubscriptions", params):
                    self.updated.add(params["uri"])
                return None
            case "ping":
                return {}
            case "roots/list":
                return {"roots": [{"uri": f"file://{quote(os.getcwd())}"}]}
            case "elicitation/create" if "elicitation" in capabilities(revision):
                if revision >= "2025-11-25" and params.get("mode", "form") != "form":
                    raise RpcError(protocol.INVALID_PARAMS, "Only the form mode is supported")
                # There is no user to ask.
                task = params.get("_meta", {}).get(RELATED_TASK)
                return {"action": "cancel"} | ({"_meta": {RELATED_TASK: task}} if task else {})
            case "sampling/createMessage" if "sampling" in capabilities(revision):
                import sampling

                return sampling.answer(params)
        raise RpcError(protocol.METHOD_NOT_FOUND, "Method not found")


def capabilities(revision: str) -> Json:
    declared: Json = {"roots": {}}
    if "MODEL_URL" in os.environ:
        declared["sampling"] = {}
    if revision >= "2025-06-18":
        declared["elicitation"] = {"form": {}} if revision >= "2025-11-25" else {}
    if revision == MODERN:
        declared["extensions"] = EXTENSIONS
    return declared
