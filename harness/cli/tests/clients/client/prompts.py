"""Fetching a server's prompt."""

from typing import Any

from protocol import Failure, Json
from session import Session


def fetch(session: Session, name: str, words: list[str]) -> str:
    """Each word is `NAME=VALUE`."""
    result = session.request("prompts/get", {"name": name, "arguments": arguments(words)}, session.startup_s)
    if not is_valid(result.get("messages")):
        raise Failure("the prompt's messages are not valid")
    return text_of(result["messages"])


def arguments(words: list[str]) -> Json:
    return dict(word.split("=", 1) for word in words)


def is_valid(messages: Any) -> bool:
    return isinstance(messages, list) and all(
        it.get("role") in ("user", "assistant") and isinstance(it.get("content", {}).get("text"), str)
        for it in messages
    )


def text_of(messages: list[Json]) -> str:
    return "\n".join(it["content"]["text"] for it in messages)
