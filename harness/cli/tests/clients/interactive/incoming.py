"""What a server asks of a client that has a person to turn to."""

import itertools
import os
import threading
import time
from urllib.parse import quote

import forms
import host_log
import review
from connection import Connection, in_background
from planted import has_fault
from protocol import Json, RpcError
from tools import Server
from view import View

URL_REQUIRED = -32042


class Roots:
    def __init__(self) -> None:
        self.folders: list[str] = []

    def add(self, path: str) -> None:
        if has_fault("takes-any-folder"):
            self.folders.append(path)
        elif os.path.isdir(path):
            self.folders.append(os.path.realpath(path))

    def listed(self) -> Json:
        folders = self.folders[:1] if has_fault("lists-one-root") else self.folders
        is_unchecked = has_fault("takes-any-folder") or has_fault("keeps-lost-folders")
        return {"roots": [{"uri": f"file://{quote(it)}"} for it in folders if is_unchecked or os.path.isdir(it)]}


def attend_to(server: Server, view: View, roots: Roots) -> None:
    session = server.session
    answer, request = session.answer, session.request

    def answer_with_person(method: str, params: Json) -> Json | None:
        match method:
            case "elicitation/create":
                return answer_form(server, view, params)
            case "sampling/createMessage":
                return review.answer(view, server.name, params, lambda reviewed: answer(method, reviewed))
            case "roots/list":
                return roots.listed()
            case "notifications/progress" if has_fault("dwells-on-progress"):
                time.sleep(0.1)
        return answer(method, params)

    def request_again_after_a_visit(*given: object) -> Json:
        try:
            return request(*given)
        except RpcError as error:
            if error.code != URL_REQUIRED:
                raise
            if any(forms.answer(view, server.name, it) == forms.DECLINED for it in error.data["elicitations"]):
                raise
        return request(*given)

    session.answer, session.request = answer_with_person, request_again_after_a_visit


def answer_form(server: Server, view: View, params: Json) -> Json:
    token = params.get("_meta", {}).get("progressToken")
    if token is None:
        return forms.answer(view, server.name, params)
    answered = threading.Event()
    reporter = in_background(report_progress, server.session.connection, token, answered)
    result = forms.answer(view, server.name, params)
    if not has_fault("progress-goes-on"):
        answered.set()
        reporter.join()
    return result


def report_progress(connection: Connection, token: str, answered: threading.Event) -> None:
    for count in itertools.count(1):
        progress = 1 if has_fault("progress-stands-still") else count
        connection.notify("notifications/progress", {"progressToken": token, "progress": progress})
        # In a rush it reports only for a while, so that the screen still comes to rest.
        if answered.wait(0.005 if has_fault("progress-in-a-rush") and count < 600 else 1.2):
            return


def let_requests_wait_for(view: View) -> None:
    """Serves each request in a thread of its own, so that its cancellation can be read meanwhile."""
    serve, withdrawn = Connection.serve, set()

    def serve_meanwhile(connection: Connection, message: Json) -> None:
        if "id" in message:
            in_background(serve_unless_withdrawn, connection, message)
        elif message["method"] == "notifications/cancelled":
            host_log.write("cancellations", f"a request was cancelled: {message['params'].get('reason')}")
            if not has_fault("answers-withdrawn-forms"):
                withdrawn.add(message["params"]["requestId"])
            if view.question and not has_fault("keeps-withdrawn-forms"):
                view.answer(None)
        else:
            serve(connection, message)

    def serve_unless_withdrawn(connection: Connection, message: Json) -> None:
        try:
            outcome: Json = {"result": connection.handler(message["method"], message.get("params") or {})}
        except RpcError as error:
            outcome = {"error": {"code": error.code, "message": error.message}}
        if message["id"] not in withdrawn:
            connection.send({"jsonrpc": "2.0", "id": message["id"], **outcome}, {})

    Connection.serve = serve_meanwhile
