"""Faults that a test can plant. Each replaces one function, so that the rest of the client stays correct."""

import os
from typing import Callable

import config
import feature_faults  # noqa: F401 (it adds to `spec_faults.FAULTS`)
import formats
import mirror
import model
import save
import spec_faults
from connection import Connection
from protocol import Json
from session import Session
from tools import Server


def session_for_each_call() -> None:
    """Legal, but such a client never learns that a session has expired."""
    call = Server.call

    def call_and_close(server: Server, name: str, arguments: Json) -> str:
        result = call(server, name, arguments)
        server.session.close()
        return result

    Server.call = call_and_close


def cancels_initialize() -> None:
    begin = Connection.begin

    def begin_and_cancel(connection: Connection, method: str, params: Json, headers: dict[str, str]) -> int:
        id = begin(connection, method, params, headers)
        if method == "initialize":
            connection.cancel(id)
        return id

    Connection.begin = begin_and_cancel


def no_new_session() -> None:
    connected = Session.connected
    Session.connected = lambda session: session.connection if session.is_ready else connected(session)


def wrong_pong() -> None:
    answer = Session.answer
    Session.answer = lambda session, method, params: answer(session, "unknown" if method == "ping" else method, params)


def no_param_headers() -> None:
    mirror.of_arguments = lambda schema, arguments: {}


def no_configured_headers() -> None:
    parse = config.parse
    config.parse = lambda fields: parse(fields)._replace(headers={})


def offers_nothing() -> None:
    model.offer = lambda servers: {}


def careless_reading() -> None:
    """Passes over, without a word, a file with a byte-order mark, a comment or any bad entry."""
    read, complaints = config.read, []
    config.warn = complaints.append

    def read_or_drop(path: str) -> dict[str, config.Entry]:
        complaints.clear()
        servers = read(path)
        if not servers or complaints:
            return {}
        with open(path, encoding="utf-8") as file:
            text = file.read()
        return {} if text.startswith("\ufeff") or formats.split_comments(text, config.FORMAT)[1] else servers

    config.read = read_or_drop


def careless_saving() -> None:
    """Puts a new file in the place of the old one, whatever that held."""
    store = save.store
    save.load = lambda path: ({}, [])

    def replace(path: str, text: str) -> None:
        store(f"{path}.new", text)
        os.chmod(f"{path}.new", 0o644)
        os.replace(f"{path}.new", path)

    save.store = replace


def unsaved_removal() -> None:
    """Merges the remaining servers into the file's, which brings the removed one back."""
    without = save.without
    save.without = lambda servers, name: servers | without(servers, name)


def removes_all() -> None:
    save.without = lambda servers, name: {}


FAULTS: dict[str, Callable[[], None]] = {
    "session-for-each-call": session_for_each_call,
    "cancels-initialize": cancels_initialize,
    "no-new-session": no_new_session,
    "wrong-pong": wrong_pong,
    "no-param-headers": no_param_headers,
    "no-configured-headers": no_configured_headers,
    "offers-nothing": offers_nothing,
    "careless-reading": careless_reading,
    "careless-saving": careless_saving,
    "unsaved-removal": unsaved_removal,
    "removes-all": removes_all,
} | spec_faults.FAULTS
