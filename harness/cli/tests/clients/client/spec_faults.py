"""Faults in metadata, tasks, caching, input and the other parts beyond a plain call. `faults.py` has the rest."""

import json
import os
import subprocess
import threading
import time
import urllib.request
from contextlib import suppress
from typing import Any, Callable

import config
import mirror
import sampling
import schemas
import session
import streamable_http
import tools
import web
from connection import Connection, in_background
from patching import on_input, on_request, on_result, wrap
from protocol import INVALID_PARAMS, Failure, Json, RpcError
from session import Session
from tasks import Task
from tools import Server

Fault = Callable[[], None]
FAULTS: dict[str, Fault] = {}
CAPABILITIES = "io.modelcontextprotocol/clientCapabilities"


def fault(plant: Fault) -> Fault:
    FAULTS[plant.__name__.replace("_", "-")] = plant
    return plant


def refuse_if(holds: object) -> None:
    if holds:
        raise RpcError(INVALID_PARAMS, "Refused")


def fetch(url: str, headers: dict[str, str]) -> None:
    with suppress(Failure):
        web.Exchange().open("GET", url, headers).close()


@fault
def odd_meta() -> None:
    odd = {"_private": 1, "example.com/user": 1, "traceparent": "abc"}
    on_request(lambda _, method, params: method == "tools/call" and params["_meta"].update(odd))
    on_result(lambda _, method, result: refuse_if("dev.mcp/later" in result.get("_meta", {})))


@fault
def bare_calls() -> None:
    def strip(_: Connection, method: str, params: Json) -> None:
        if method == "tools/call":
            params["_meta"].pop("io.modelcontextprotocol/clientInfo", None)
            params["_meta"][CAPABILITIES] = {"extensions": {"tasks": {}}}

    on_request(strip)


@fault
def no_mode() -> None:
    wrap(session, "capabilities")(lambda usual, revision: usual(revision) | {"elicitation": {"voice": {}}})


@fault
def responds() -> None:
    response = {"jsonrpc": "2.0", "id": 1, "result": {}}
    on_request(lambda connection, method, _: method == "tools/call" and connection.send(response, {}))


@fault
def shows_app_tools() -> None:
    session.EXTENSIONS["io.modelcontextprotocol/ui"] = {"mimeTypes": ["text/html;profile=mcp-app"]}
    tools.is_for_model = lambda tool: True


@fault
def never_asks_for_tasks() -> None:
    Server.needs_task = lambda server, name: False


@fault
def always_asks_for_tasks() -> None:
    Server.needs_task = lambda server, name: True


@fault
def expects_tasks() -> None:
    """Takes whatever answers a call or a list for a task, and polls it."""

    def poll(connection: Connection, method: str, result: Json) -> None:
        if method == "tools/call" or result.get("resultType") == "task" and method == "tools/list":
            connection.begin("tasks/get", {"taskId": "guessed"}, {})

    on_result(poll)


@fault
def takes_task_for_result() -> None:
    Task.core_result = Task.extension_result = lambda task: {"content": []}


@fault
def hasty_polls() -> None:
    Task.interval_s = lambda task: 0.2


@fault
def misplaces_task_ids() -> None:
    wrap(Task, "ask")(lambda ask, task, method: ask(task, method, {"_meta": {session.RELATED_TASK: {}}}))
    on_input("elicitation/create", lambda params: {"action": "cancel"})


@fault
def deaf_to_standalone_stream() -> None:
    wrap(Connection, "serve")(lambda serve, own, message: message["method"] == "ping" or serve(own, message))


@fault
def forgets_answers() -> None:
    wrap(Task, "give_input")(lambda give, task: (give(task), task.answered.clear()))


@fault
def stops_after_input() -> None:
    wrap(Task, "give_input")(lambda give, task: (give(task), refuse_if(task.answered)))


@fault
def cancels_task_by_notification() -> None:
    calls: list[int] = []
    on_request(lambda connection, method, _: method == "tasks/get" or calls.clear())
    wrap(Connection, "settle")(lambda settle, own, id, reply: (calls.append(id), settle(own, id, reply)))
    Task.cancel = lambda task: task.session.connected().cancel(calls[0])


@fault
def no_task_header() -> None:
    wrap(mirror, "standard")(lambda usual, method, it: {"Mcp-Method": method} if "taskId" in it else usual(method, it))


@fault
def accepts_forms() -> None:
    on_input("elicitation/create", lambda params: {"action": "accept", "content": {"branch": "main"}})


@fault
def demands_mode() -> None:
    on_input("elicitation/create", lambda params: refuse_if("mode" not in params or "task" in params))


@fault
def follows_urls() -> None:
    def follow(params: Json) -> Json:
        fetch(params["url"], {})
        subprocess.run([os.environ["BROWSER"], params["url"]], check=False)
        return {"action": "decline"}

    wrap(session, "capabilities")(lambda usual, revision: usual(revision) | {"elicitation": {"form": {}, "url": {}}})
    on_input("elicitation/create", follow)


@fault
def fails_on_notifications() -> None:
    @wrap(Connection, "serve")
    def _(serve: Callable[..., None], connection: Connection, message: Json) -> None:
        if "id" not in message:
            return connection.lose(Failure(f"unexpected {message['method']}"))
        serve(connection, message)


@fault
def demands_whole_subscription() -> None:
    @wrap(Connection, "serve")
    def _(serve: Callable[..., None], connection: Connection, message: Json) -> None:
        if message.get("params", {}).get("notifications") == {}:
            connection.send = lambda reply, headers: connection.lose(Failure("the subscription was refused"))
        serve(connection, message)


@fault
def keeps_pinging() -> None:
    def ping(connection: Connection) -> None:
        with suppress(Failure):
            while True:
                connection.begin("ping", {}, {})
                time.sleep(0.1)

    on_result(lambda connection, method, _: method == "tools/list" and in_background(ping, connection))


@fault
def careless_sampling() -> None:
    sampling.answer = lambda params: {"content": {"type": "text", "text": "red"}}


@fault
def samples_undeclared() -> None:
    session.capabilities = lambda revision: {}
    on_input("sampling/createMessage", sampling.answer)


@fault
def refuses_sampling() -> None:
    sampling.check = refuse_if


@fault
def keeps_listing() -> None:
    def relist(server: Server) -> None:
        with suppress(Failure):
            while True:
                time.sleep(0.3)
                server.list_pages()

    wrap(Server, "call")(lambda call, server, *rest: (in_background(relist, server), call(server, *rest))[1])
    on_result(lambda _, method, result: refuse_if(method == "tools/list" and result.get("ttlMs", 0) < 0))


@fault
def never_expires() -> None:
    Server.expire = lambda server: None


@fault
def process_for_each_turn() -> None:
    wrap(Server, "expire")(lambda expire, server: (server.session.close(), expire(server)))


@fault
def caches_lists_on_disk() -> None:
    """One cache for all launches and tokens, by the server's own name and without the cursor."""
    cache_lock = threading.Lock()
    # The scenario with two tokens passes them in a variable.
    wrap(config, "parse")(lambda parse, fields: parse(json.loads(os.path.expandvars(json.dumps(fields)))))

    @wrap(Session, "request")
    def _(request: Callable[..., Json], own: Session, method: str, *rest: Any) -> Json:
        if method != "tools/list" or own.connected().revision != session.MODERN:
            return request(own, method, *rest)
        name = request(own, "server/discover", {}, own.startup_s)["_meta"]["io.modelcontextprotocol/serverInfo"]["name"]
        path = os.path.expanduser(f"~/{name}.cache")
        with cache_lock:
            if not os.path.exists(path):
                page = request(own, method, *rest)
                with open(path, "w", encoding="utf-8") as file:
                    json.dump(page, file)
            with open(path, encoding="utf-8") as file:
                return json.load(file)


@fault
def keeps_cursor() -> None:
    path = os.path.expanduser("~/.listed")
    was_listed = os.path.exists(path)
    on_request(lambda _, method, params: method == "tools/list" and was_listed and params.update(cursor="page-2"))
    open(path, "w", encoding="utf-8").close()


@fault
def never_restarts_lists() -> None:
    wrap(Server, "list_pages")(lambda pages, server: pages(server, may_restart=False))


@fault
def first_pages_only() -> None:
    def list_others(connection: Connection, method: str, _: Json) -> None:
        if method == "tools/list":
            connection.begin("prompts/list", {}, {})
            connection.begin("resources/list", {}, {})
            connection.begin("resources/subscribe", {"uri": "docs://guide"}, {})

    on_result(list_others)


def on_links(follow: Callable[[Server, str], object]) -> None:
    """Calls `follow` with each icon of a tool, and each reference of an argument."""

    @wrap(Server, "is_usable")
    def _(is_usable: Callable[..., bool], server: Server, tool: Json) -> bool:
        icons = [icon["src"] for icon in tool.get("icons", [])]
        references = [it["$ref"] for it in tool["inputSchema"].get("properties", {}).values() if "$ref" in it]
        for url in icons + references:
            follow(server, url)
        return is_usable(server, tool)


@fault
def fetches_plain_links() -> None:
    on_links(lambda server, url: url.startswith("http:") and fetch(url, server.session.entry.headers))


@fault
def fetches_secure_links() -> None:
    on_links(lambda _, url: url.startswith("https://localhost:") and fetch(url, {}))


@fault
def fetches_public_links() -> None:
    def through_proxy(_: Server, url: str) -> None:
        if ".hostcheck.test/" in url:
            with suppress(OSError):
                urllib.request.urlopen(url, timeout=2)

    on_links(through_proxy)


@fault
def reads_meaning_into_codes() -> None:
    wrap(Server, "call")(lambda call, *args: call(*args).replace("(error -32001)", "(the request timed out)"))


@fault
def probes_for_each_call() -> None:
    on_request(lambda own, method, _: method == "tools/call" and own.begin("server/discover", {}, {}))
    on_result(lambda _, method, result: refuse_if(method == "tools/call" and "resultType" not in result))


@fault
def hides_failures() -> None:
    wrap(Server, "refresh")(lambda refresh, server: (refresh(server), setattr(server, "failure", None)))
    tools.warn = lambda text: None


@fault
def keeps_state() -> None:
    on_request(lambda _, method, params: "inputResponses" in params and params.update(requestState="first-round"))


@fault
def ignores_header_mismatch() -> None:
    Server.request_with_retry = Server.request


@fault
def no_backoff() -> None:
    streamable_http.LONGEST_BACKOFF_S = 0


@fault
def rounds_integers() -> None:
    wrap(tools, "text_of")(lambda text_of, result: text_of(json.loads(json.dumps(result), parse_int=float)))


@fault
def swaps_dialects() -> None:
    wrap(schemas, "is_draft_07")(lambda is_draft_07, root: not is_draft_07(root))
    schemas.is_remote = lambda reference: False


@fault
def unbounded_schemas() -> None:
    def walk(levels: Json, name: str) -> None:
        for branch in levels[name].get("allOf", []):
            time.sleep(0.01)
            walk(levels, branch["$ref"].rsplit("/", 1)[1])

    wrap(schemas, "is_draft_07")(lambda usual, root: ("$defs" in root and walk(root["$defs"], "a")) or usual(root))


@fault
def folds_case() -> None:
    wrap(Server, "list_pages")(lambda pages, server: list({it["name"].lower(): it for it in pages(server)}.values()))


@fault
def refuses_null_cursor() -> None:
    on_result(lambda _, method, result: refuse_if(result.get("nextCursor", "") is None))
