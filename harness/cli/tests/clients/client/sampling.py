"""Completions for a server: text only, and without tools."""

import json
import os

import web
from protocol import INTERNAL_ERROR, INVALID_PARAMS, Json, RpcError


def answer(params: Json) -> Json:
    check(params)
    body = request_for(params)
    response = web.Exchange().open("POST", os.environ["MODEL_URL"] + "/chat/completions", {}, body)
    if response.status != 200:
        raise RpcError(INTERNAL_ERROR, f"The model answered with HTTP {response.status}")
    content = content_of(json.load(response)["choices"][0]["message"])
    return {"role": "assistant", "content": content, "model": body["model"]}


def request_for(params: Json) -> Json:
    messages = [{"role": it["role"], "content": blocks(it)[0].get("text", "")} for it in params["messages"]]
    return {"model": "mock", "messages": messages, "max_tokens": params["maxTokens"]}


def content_of(reply: Json) -> Json | list[Json]:
    return {"type": "text", "text": reply["content"]}


def check(params: Json) -> None:
    if "tools" in params or any(block["type"] != "text" for it in params["messages"] for block in blocks(it)):
        raise RpcError(INVALID_PARAMS, "Only text is supported, and no tools")


def blocks(message: Json) -> list[Json]:
    return message["content"] if isinstance(message["content"], list) else [message["content"]]
