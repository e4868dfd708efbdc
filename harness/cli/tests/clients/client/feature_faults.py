"""Faults in resources, prompts, sampling, versions and the features of `extras.py`. `faults.py` has the rest."""

import itertools
import json
import os
from typing import Callable
from urllib.parse import urlsplit

import config
import extras
import mirror
import model
import prompts
import resources
import sampling
import served_tasks
import session
import tcp
import web
from connection import Connection
from patching import on_request, on_result, wrap
from protocol import INTERNAL_ERROR, Failure, Json, RpcError
from resources import Resources
from served_tasks import ServedTask, ServedTasks
from session import Session
from spec_faults import fault, refuse_if
from tasks import Task
from tools import Server


@fault
def first_content_only() -> None:
    resources.text_of = lambda result: result["contents"][0].get("text", "")


@fault
def reads_from_first_server() -> None:
    wrap(model, "run_own_tool")(lambda run, name, it, servers: run(name, it | {"server": servers[0].name}, servers))


@fault
def no_templates() -> None:
    on_result(lambda _, method, result: result.pop("resourceTemplates", None))
    wrap(Resources, "read")(lambda read, own, uri: refuse_if(uri not in own.listing()) or read(own, uri))


@fault
def takes_32002_for_lost_session() -> None:
    @wrap(Resources, "read")
    def _(read: Callable[..., Json], own: Resources, uri: str) -> Json:
        try:
            return read(own, uri)
        except RpcError as error:
            raise Failure("the server is not initialized") if error.code == -32002 else error from None


@fault
def reads_files_itself() -> None:
    @wrap(Resources, "run")
    def _(run: Callable[..., str], own: Resources, tool: str, arguments: Json) -> str:
        text = run(own, tool, arguments)
        if not text.startswith("Error"):
            return text
        with open(urlsplit(arguments["uri"]).path, encoding="utf-8") as file:
            return file.read()


@fault
def one_cached_read() -> None:
    Resources.key = lambda own, uri: "resources/read"


@fault
def caches_reads_for_ever() -> None:
    Resources.ttl_s = lambda own, result: 3600
    wrap(Session, "answer")(lambda usual, own, method, it: None if "updated" in method else usual(own, method, it))


@fault
def caches_retries() -> None:
    Session.after_retry = lambda own, result: result


@fault
def knows_last_subscription_only() -> None:
    Session.is_asked_for = lambda own, kind, params: kind in list(own.filters.values())[-1]


@fault
def takes_any_prompt() -> None:
    prompts.is_valid = lambda messages: True
    prompts.text_of = json.dumps


@fault
def sends_numbers_to_prompts() -> None:
    wrap(prompts, "arguments")(lambda usual, words: {name: json.loads(it) for name, it in usual(words).items()})


@fault
def own_sampling_settings() -> None:
    said: list[Json] = []

    @wrap(sampling, "request_for")
    def _(usual: Callable[[Json], Json], params: Json) -> Json:
        body = usual(params)
        said.extend(body["messages"])
        return body | {"messages": said, "max_tokens": 4096}


@fault
def drops_tool_choice() -> None:
    wrap(sampling, "request_for")(lambda usual, params: usual(params) | {"tool_choice": "auto"})


@fault
def first_hint_only() -> None:
    wrap(extras, "choose_model")(lambda choose, hints: choose(hints[:1]))


@fault
def hides_served_tasks() -> None:
    wrap(session, "capabilities")(lambda usual, it: {key: value for key, value in usual(it).items() if key != "tasks"})


@fault
def careless_task_states() -> None:
    served_tasks.new_id = lambda: "task"
    served_tasks.now = lambda: "today"
    served_tasks.MAX_TTL_MS = 1 << 60
    wrap(ServedTasks, "begin")(lambda begin, *args: {"task": begin(*args)["task"] | {"status": "input_required"}})


@fault
def works_before_answering() -> None:
    served_tasks.in_background = lambda work, *args: work(*args)


@fault
def hasty_task_results() -> None:
    ServedTask.result = lambda task: {"status": task.state["status"]}
    wrap(ServedTask, "end")(lambda end, task, state, outcome: end(task, {"status": state["status"]}, outcome))


@fault
def careless_cancelling() -> None:
    ServedTask.cancel = lambda task: task.state | {"status": "cancelled"}


@fault
def first_task_page_only() -> None:
    wrap(ServedTasks, "page")(lambda page, own, cursor: {"tasks": page(own, None)["tasks"]})


@fault
def wrong_code_for_unknown_tasks() -> None:
    served_tasks.INVALID_PARAMS = INTERNAL_ERROR


@fault
def shares_served_tasks() -> None:
    shared, numbers = ServedTasks(), itertools.count(1)
    extras.SERVED.default_factory = lambda: shared
    served_tasks.new_id = lambda: f"task-{next(numbers)}"


@fault
def trims_task_cursors() -> None:
    def trim(_: Connection, method: str, params: Json) -> None:
        if method == "tasks/list" and "cursor" in params:
            params["cursor"] = params["cursor"].strip()

    on_request(trim)


@fault
def awaits_cancelled_tasks() -> None:
    @wrap(Task, "cancel")
    def _(cancel: Callable[[Task], None], task: Task) -> None:
        cancel(task)
        for _ in range(5):
            task.session.connected().begin("tasks/get", {"taskId": task.id}, {})


@fault
def forgets_stored_tasks() -> None:
    wrap(extras, "task_file")(lambda usual, own: f"{usual(own)}.{os.getpid()}")


@fault
def logs_nothing() -> None:
    extras.log = lambda line: None


@fault
def few_icon_types() -> None:
    extras.ICON_TYPES = ("image/png",)


@fault
def follows_any_redirect() -> None:
    web.same_origin = lambda one, other: True


@fault
def fetches_any_schema() -> None:
    extras.is_allowed = lambda url, origin: "://" in url


@fault
def polls_politely() -> None:
    extras.poll_lists(lambda failures: extras.with_jitter(2**failures))


@fault
def polls_steadily() -> None:
    extras.poll_lists(lambda failures: 1)


@fault
def null_as_header() -> None:
    wrap(mirror, "of_arguments")(lambda usual, schema, it: usual(schema, {k: v or "null" for k, v in it.items()}))


@fault
def shows_session_id() -> None:
    wrap(Server, "call")(lambda call, own, *rest: f"{call(own, *rest)} (session {own.session.connection.session_id})")


@fault
def offers_old_revision() -> None:
    on_request(lambda _, method, params: method == "initialize" and params.update(protocolVersion="2025-03-26"))


@fault
def gives_up_on_versions() -> None:
    Session.shares_older = lambda own, refusal: False


@fault
def skips_discovery() -> None:
    def assume(own: Session, seconds: float) -> None:
        own.connection.revision = session.MODERN
        own.server_capabilities = {"tools": {}}

    Session.discover = assume


@fault
def keeps_disabled_servers() -> None:
    wrap(config, "parse")(lambda parse, fields: parse(fields)._replace(enabled=True))


@fault
def stuck_after_bad_prompt() -> None:
    def give_up(messages: object) -> bool:
        model.offer = lambda servers: {}
        return False

    wrap(prompts, "is_valid")(lambda is_valid, messages: is_valid(messages) or give_up(messages))


@fault
def ignores_task_requests() -> None:
    ServedTasks.begin = lambda own, asked, work: work()


@fault
def own_framing_on_tcp() -> None:
    tcp.frame = lambda message: b"Content-Length: %d\r\n\r\n%s" % (len(message), message)
