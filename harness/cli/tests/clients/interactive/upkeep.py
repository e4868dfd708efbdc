"""What goes on beside the turns: pings, and the log of what servers say and do."""

import os
import sys
import time

import host_log
from planted import has_fault
from protocol import Failure, Json
from tools import Server


def keep_log_of(server: Server) -> None:
    session = server.session
    answer, request = session.answer, session.request
    host_log.withhold_secrets_of(session.entry.env)

    def answer_and_log(method: str, params: Json) -> Json | None:
        if method == "notifications/message":
            host_log.write("messages", f"{server.name}: {params.get('data')}")
        return answer(method, params)

    def request_and_log(method: str, params: Json, *rest: object) -> Json:
        if method.startswith("tasks/"):
            host_log.write("tasks", f"{server.name}: {method} of {params.get('taskId')}")
        return request(method, params, *rest)

    session.answer, session.request = answer_and_log, request_and_log
    # The plain client warns on standard error of the tools that it leaves out.
    if has_fault("logs-no-warnings"):
        sys.stderr = open(os.devnull, "w")


def keep_pinging(server: Server) -> None:
    seconds = 2 if has_fault("pings-at-a-fixed-rate") else int(os.environ["PING_MS"]) / 1000
    while not server.failure:
        time.sleep(seconds)
        try:
            server.session.request("ping", {}, seconds)
        except Failure as cause:
            host_log.write("pings", f"{server.name}: {cause}")
            if not has_fault("ignores-lost-pings"):
                server.failure, server.tools = cause, {}
                server.session.close()
