"""Listing and calling one server's tools."""

import json
import math
import time

import mirror
import schemas
from connection import IDS
from protocol import HEADER_MISMATCH, MODERN, Failure, Json, RpcError, StreamLost, warn
from resources import Resources
from session import Session
from tasks import Task


class Server:
    def __init__(self, name: str, session: Session) -> None:
        self.name = name
        self.session = session
        self.resources = Resources(session)
        self.tools: dict[str, Json] = {}
        self.failure: Failure | None = None
        self.ttl_s = 0.0
        self.fresh_until = math.inf

    def expire(self) -> None:
        """Before a turn of a session, notes that the list's time to live is over."""
        self.session.tools_changed |= time.monotonic() >= self.fresh_until

    def refresh(self) -> None:
        """Lists the tools at first, and whenever the server has said that they changed."""
        if not self.session.tools_changed:
            return
        self.session.tools_changed = False
        try:
            self.session.connected()
            if "tools" in self.session.server_capabilities:
                self.tools = {tool["name"]: tool for tool in self.list_pages() if self.is_usable(tool)}
        except Failure as cause:
            self.failure = cause
            warn(f"the server `{self.name}` failed: {cause}")

    def list_pages(self, may_restart: bool = True) -> list[Json]:
        self.fresh_until = math.inf
        tools, cursors, params = [], [], {}
        while True:
            try:
                page = self.session.request("tools/list", params, self.session.startup_s)
            except RpcError:
                if not (cursors and may_restart):
                    raise
                return self.list_pages(may_restart=False)
            if self.session.connected().revision == MODERN:
                self.ttl_s = page.get("ttlMs", 0) / 1000
                self.fresh_until = min(self.fresh_until, time.monotonic() + self.ttl_s)
            tools += page.get("tools") or []
            cursor = page.get("nextCursor")
            if cursor is None or cursor in cursors:
                return tools
            cursors.append(cursor)
            params = {"cursor": cursor}

    def is_usable(self, tool: Json) -> bool:
        try:
            schemas.check_root(tool.get("inputSchema"))
            schemas.check_root(tool.get("outputSchema") or {})
            if self.mirrors_arguments():
                mirror.marked(tool["inputSchema"])
        except ValueError as cause:
            warn(f"left out the tool `{tool.get('name')}` of `{self.name}`: {cause}")
            return False
        return is_for_model(tool) and isinstance(tool.get("name"), str) and tool["name"] not in self.session.entry.deny

    def needs_task(self, name: str) -> bool:
        is_required = (self.tools[name].get("execution") or {}).get("taskSupport") == "required"
        is_declared = "call" in self.session.server_capabilities.get("tasks", {}).get("requests", {}).get("tools", {})
        return is_required and is_declared and self.session.connected().revision == "2025-11-25"

    def mirrors_arguments(self) -> bool:
        return self.session.entry.type == "http" and self.session.connected().revision == MODERN

    def is_read_only(self, name: str) -> bool:
        return (self.tools[name].get("annotations") or {}).get("readOnlyHint") is True

    def call(self, name: str, arguments: Json) -> str:
        """The result or the failure, as text for a model."""
        try:
            result = self.request_with_retry(name, arguments)
            schema = self.tools[name].get("outputSchema")
            data = result.get("structuredContent")
            if schema and not result.get("isError") and not schemas.accepts(schema, data, schemas.is_draft_07(schema)):
                raise Failure("the result does not match the tool's output schema")
        except Failure as cause:
            return f"Error: the call failed: {cause}"
        return ("Error: " if result.get("isError") else "") + text_of(result)

    def request_with_retry(self, name: str, arguments: Json) -> Json:
        """A call is sent again only where that can do no harm."""
        try:
            return self.request(name, arguments)
        except StreamLost:
            if self.session.connected().revision != MODERN or not self.is_read_only(name):
                raise
        except RpcError as error:
            if error.code != HEADER_MISMATCH or not self.mirrors_arguments():
                raise
            self.session.tools_changed = True
            self.refresh()
        return self.request(name, arguments)

    def request(self, name: str, arguments: Json) -> Json:
        if name not in self.tools:
            raise Failure(f"there is no such tool: {name}")
        mirrored = mirror.of_arguments(self.tools[name]["inputSchema"], arguments) if self.mirrors_arguments() else {}
        params = {"name": name, "arguments": arguments, "_meta": {"progressToken": next(IDS)}}
        if self.needs_task(name):
            params["task"] = {}
        seconds = self.session.entry.tool_timeout_ms / 1000
        result = self.session.request("tools/call", params, seconds, mirrored)
        if result.get("resultType") == "task":
            return Task(self.session, result, seconds).extension_result()
        return Task(self.session, result["task"], seconds).core_result() if "task" in result else result


def is_for_model(tool: Json) -> bool:
    return "model" in (tool.get("_meta") or {}).get("ui", {}).get("visibility", ["model"])


def text_of(result: Json) -> str:
    blocks = result.get("content")
    parts = [text_of_block(block) for block in blocks if isinstance(block, dict)] if isinstance(blocks, list) else []
    if not parts and "structuredContent" in result:
        return json.dumps(result["structuredContent"], ensure_ascii=False)
    return "\n".join(parts)


def text_of_block(block: Json) -> str:
    content = block.get("resource", block)
    if isinstance(content.get("text"), str):
        return content["text"]
    return f"[{block.get('type')} not shown: {content.get('uri') or content.get('mimeType')}]"
