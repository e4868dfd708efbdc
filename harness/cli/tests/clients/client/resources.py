"""The model's tools for resources. Reads of 2026-07-28 are cached, and watched where the server offers that."""

import json
import time
from typing import NamedTuple

from protocol import MODERN, Failure, Json, RpcError
from session import Session

TOOLS = ("read_resource", "list_resources")
NOT_FOUND = (-32602, -32002)


class Cached(NamedTuple):
    result: Json
    fresh_until: float


class Resources:
    def __init__(self, session: Session) -> None:
        self.session = session
        self.cache: dict[str, Cached] = {}
        self.watched: set[str] = set()

    def run(self, tool: str, arguments: Json) -> str:
        try:
            return self.listing() if tool == "list_resources" else text_of(self.read(arguments["uri"]))
        except Failure as cause:
            is_missing = isinstance(cause, RpcError) and cause.code in NOT_FOUND
            return f"Error: {'the resource was not found' if is_missing else cause}"

    def listing(self) -> str:
        methods = ("resources/list", "resources/templates/list")
        return json.dumps([self.session.request(method, {}, self.session.startup_s) for method in methods])

    def read(self, uri: str) -> Json:
        key = self.key(uri)
        if uri in self.session.updated:
            self.session.updated.discard(uri)
            self.cache.pop(key, None)
        if key in self.cache and time.monotonic() < self.cache[key].fresh_until:
            return self.cache[key].result
        result = self.session.request("resources/read", {"uri": uri}, self.session.entry.tool_timeout_ms / 1000)
        self.cache[key] = Cached(result, time.monotonic() + self.ttl_s(result))
        self.watch(uri)
        return result

    def key(self, uri: str) -> str:
        return uri

    def ttl_s(self, result: Json) -> float:
        return result.get("ttlMs", 0) / 1000

    def watch(self, uri: str) -> None:
        is_offered = self.session.server_capabilities["resources"].get("subscribe")
        if is_offered and uri not in self.watched and self.session.connected().revision == MODERN:
            self.watched.add(uri)
            self.session.listen({"resourceSubscriptions": [uri]})


def text_of(result: Json) -> str:
    return "\n".join(it["text"] if "text" in it else f"[binary data: {it['uri']}]" for it in result["contents"])
