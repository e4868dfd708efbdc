"""Optional features that few hosts have, done correctly, so that the scenarios on them are seen to pass."""

import json
import os
import random
import sys
import time
from collections import defaultdict
from contextlib import suppress
from typing import Callable
from urllib.parse import quote, urlsplit

import sampling
import session
import web
from connection import Connection, in_background
from patching import wrap
from protocol import MODERN, Failure, Json
from served_tasks import ServedTasks
from session import Session
from tasks import Task
from tools import Server

MODELS = ("mock", "mock-small")
ICON_TYPES = ("image/png", "image/jpeg", "image/svg+xml", "image/webp")
FETCH_S = 2
MAX_FETCH_BYTES = 1 << 20
TASKS = {"list": {}, "cancel": {}, "requests": {"sampling": {"createMessage": {}}, "elicitation": {"create": {}}}}
SERVED: defaultdict[Session, ServedTasks] = defaultdict(ServedTasks)


def add() -> None:
    for extra in (sample_with_tools, run_tasks, list_tasks, store_tasks, fetch_linked):
        extra()


def sample_with_tools() -> None:
    wrap(session, "capabilities")(lambda usual, revision: usual(revision) | {"sampling": {"tools": {}}})
    wrap(sampling, "check")(lambda check, params: check({"messages": params["messages"]}))

    @wrap(sampling, "request_for")
    def _(usual: Callable[[Json], Json], params: Json) -> Json:
        hints = [hint.get("name", "") for hint in params.get("modelPreferences", {}).get("hints", [])]
        body = usual(params) | {"model": choose_model(hints)}
        if "tools" in params:
            functions = [{"name": it["name"], "description": it.get("description", "")} for it in params["tools"]]
            body["tools"] = [{"type": "function", "function": function} for function in functions]
            body["tool_choice"] = params.get("toolChoice", {}).get("mode", "auto")
        return body

    @wrap(sampling, "content_of")
    def _(usual: Callable[[Json], Json], reply: Json) -> Json | list[Json]:
        def tool_use(id: str, function: Json) -> Json:
            return {"type": "tool_use", "id": id, "name": function["name"], "input": json.loads(function["arguments"])}

        return [tool_use(call["id"], call["function"]) for call in reply.get("tool_calls") or []] or usual(reply)


def choose_model(hints: list[str]) -> str:
    return next((model for hint in hints for model in MODELS if hint in model), MODELS[0])


def run_tasks() -> None:
    wrap(session, "capabilities")(lambda usual, it: usual(it) | ({"tasks": TASKS} if it == "2025-11-25" else {}))
    # `tasks/result` waits, and must not hold up the messages behind it.
    wrap(Connection, "serve")(
        lambda serve, own, it: in_background(serve, own, it) if it["method"] == "tasks/result" else serve(own, it)
    )

    @wrap(Session, "answer")
    def _(answer: Callable[..., Json], own: Session, method: str, params: Json) -> Json:
        if method.startswith("tasks/"):
            return SERVED[own].answer(method, params)
        if "task" in params:
            created = SERVED[own].begin(params["task"], lambda: answer(own, method, params))
            log(f"answered {method} with {created}")
            return created
        return answer(own, method, params)


def after_listing(work: Callable[[Server], object]) -> None:
    """Runs `work` once for each server, when its tools have first been listed."""
    done: set[Server] = set()

    @wrap(Server, "refresh")
    def _(refresh: Callable[[Server], None], server: Server) -> None:
        refresh(server)
        if server not in done and not server.failure:
            done.add(server)
            with suppress(Failure, *web.BROKEN):
                work(server)


def list_tasks() -> None:
    def list_all(own: Session) -> None:
        page = own.request("tasks/list", {}, own.startup_s)
        while "nextCursor" in page:
            page = own.request("tasks/list", {"cursor": page["nextCursor"]}, own.startup_s)

    after_listing(lambda it: "list" in it.session.server_capabilities.get("tasks", {}) and list_all(it.session))


def task_file(own: Session) -> str:
    return os.path.expanduser(f"~/{quote(own.entry.url or own.entry.command, safe='')}.task")


def store_tasks() -> None:
    @wrap(Task, "extension_result")
    def _(follow: Callable[[Task], Json], task: Task) -> Json:
        with open(task_file(task.session), "w", encoding="utf-8") as file:
            json.dump(task.state, file)
        try:
            return follow(task)
        finally:
            os.remove(task_file(task.session))

    def take_up(server: Server) -> None:
        with suppress(FileNotFoundError), open(task_file(server.session), encoding="utf-8") as file:
            in_background(Task(server.session, json.load(file), 60).extension_result)

    after_listing(take_up)


def fetch_linked() -> None:
    """Fetches the tools' icons, and the output schemas that are references to an allowed origin."""

    def fetch_all(server: Server) -> None:
        entry = server.session.entry
        for tool in server.tools.values():
            for icon in tool.get("icons", []):
                is_safe = urlsplit(icon["src"]).scheme == "https" and web.same_origin(entry.url, icon["src"])
                if is_safe and icon.get("mimeType") in ICON_TYPES:
                    with suppress(Failure):
                        fetch(icon["src"])
            reference = (tool.get("outputSchema") or {}).get("$ref", "")
            if entry.schema_origin and is_allowed(reference, entry.schema_origin):
                with suppress(Failure, ValueError):
                    tool["outputSchema"] = json.loads(fetch(reference))

    after_listing(fetch_all)


def is_allowed(url: str, origin: str) -> bool:
    return web.same_origin(url, origin)


def log(line: str) -> None:
    print(line, file=sys.stderr, flush=True)


def fetch(url: str) -> bytes:
    log(f"fetching {url}")
    return web.Exchange(FETCH_S).open("GET", url, {}).read(MAX_FETCH_BYTES)


def poll_lists(pause: Callable[[int], float]) -> None:
    """Allowed, but not advised. `pause` gives the times to live between polls, from the count of failures in a row."""

    def keep_polling(server: Server) -> None:
        failures = 0
        while True:
            time.sleep(pause(failures) * server.ttl_s)
            try:
                server.list_pages()
                failures = 0
            except Failure:
                failures += 1

    after_listing(lambda it: it.session.connected().revision == MODERN and in_background(keep_polling, it))


def with_jitter(seconds: float) -> float:
    return seconds * random.uniform(1, 1.5)
