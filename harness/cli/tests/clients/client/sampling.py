"""Completions for a server: text only, and without tools."""

import json
import os

import web
from protocol import INVALID_PARAMS, Json, RpcError


def answer(params: Json) -> Json:
    check(params)
    messages = [{"role": it["role"], "content": blocks(it)[0].get("text", "")} for it in params["messages"]]
    body = {"model": "mock", "messages": messages, "max_tokens": params["maxTokens"]}
    response = web.Exchange().open("POST", os.environ["MODEL_URL"] + "/chat/completions", {}, body)
    text = json.load(response)["choices"][0]["message"]["content"]
    return {"role": "assistant", "content": {"type": "text", "text": text}, "model": "mock"}


def check(params: Json) -> None:
    if "tools" in params or any(block["type"] != "text" for it in params["messages"] for block in blocks(it)):
        raise RpcError(INVALID_PARAMS, "Only text is supported, and no tools")


def blocks(message: Json) -> list[Json]:
    return message["content"] if isinstance(message["content"], list) else [message["content"]]
