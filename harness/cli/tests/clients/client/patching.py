"""Changing the client from outside, for its faults and its extras."""

import json
from typing import Any, Callable

from connection import Connection
from protocol import Json
from session import Session


def wrap(owner: Any, name: str) -> Callable[[Callable[..., Any]], None]:
    """Replaces a function by one that gets the original as its first argument."""
    original = getattr(owner, name)
    return lambda wrapper: setattr(owner, name, lambda *args, **named: wrapper(original, *args, **named))


def on_request(change: Callable[[Connection, str, Json], object]) -> None:
    """`change` sees a copy of each request's parameters before they are sent."""

    @wrap(Connection, "begin")
    def _(begin: Callable[..., int], connection: Connection, method: str, params: Json, headers: Json) -> int:
        params = json.loads(json.dumps(params))
        change(connection, method, params)
        return begin(connection, method, params, headers)


def on_result(change: Callable[[Connection, str, Json], object]) -> None:
    @wrap(Connection, "request")
    def _(request: Callable[..., Json], connection: Connection, method: str, *rest: Any) -> Json:
        result = request(connection, method, *rest)
        change(connection, method, result)
        return result


def on_input(wanted: str, answer: Callable[[Json], Json | None]) -> None:
    """`answer` takes the server's requests of one method, or leaves one to the client by returning None."""
    wrap(Session, "answer")(lambda usual, own, method, it: (method == wanted and answer(it)) or usual(own, method, it))
