"""The revisions of MCP, and the ways in which a request fails."""

import sys
from typing import Any, NamedTuple

Json = dict[str, Any]

# Revisions are dates, so they compare as text.
HANDSHAKE = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")
MODERN = "2026-07-28"

METHOD_NOT_FOUND = -32601
INVALID_PARAMS = -32602
HEADER_MISMATCH = -32020
MODERN_ERRORS = (HEADER_MISMATCH, -32021, -32022)


class Speaks(NamedTuple):
    handshake: tuple[str, ...]
    modern: bool
    discover_first: bool


SPEAKS = {revision: Speaks((revision,), False, False) for revision in HANDSHAKE} | {
    MODERN: Speaks((), True, True),
    "initialize-first": Speaks(HANDSHAKE, True, False),
    "discover-first": Speaks(HANDSHAKE, True, True),
}


class Failure(Exception):
    """A request or a connection failed. The text is for the user."""


class RpcError(Failure):
    def __init__(self, code: int, message: str, data: Any = None) -> None:
        super().__init__(f"{message} (error {code})" + (f": {data}" if data else ""))
        self.code = code
        self.message = message
        self.data = data

    @classmethod
    def of(cls, error: Any) -> Failure:
        if not isinstance(error, dict):
            return Failure(f"an invalid response: {error}")
        return cls(error.get("code", 0), error.get("message", ""), error.get("data"))


class TimedOut(Failure):
    pass


class Unreachable(Failure):
    """The request reached no server, so another revision would do no better."""


class StreamLost(Failure):
    """The reply stream ended without a response."""


class SessionExpired(Failure):
    """The server has forgotten the session, and did not act on the request."""


def warn(text: str) -> None:
    sys.stderr.write(f"warning: {text}\n")
