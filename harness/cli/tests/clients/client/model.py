"""One turn with a model, over the Chat Completions API."""

import json
import os
import re

import resources
import schemas
import web
from connection import in_background
from protocol import Json
from tools import Server

# The server and the tool behind each name that the model sees.
Offer = dict[str, tuple[Server, str]]


def turn(servers: list[Server], prompt: str) -> str:
    messages: list[Json] = [{"role": "user", "content": prompt}]
    while True:
        offered = offer(servers)
        reply = complete(messages, offered, own_tools(servers))
        if not reply.get("tool_calls"):
            return reply["content"]
        messages += [reply, *run_calls(reply["tool_calls"], offered, servers)]


def offer(servers: list[Server]) -> Offer:
    offered: Offer = {}
    for server in servers:
        server.refresh()
        for tool in server.tools:
            name = re.sub(r"[^A-Za-z0-9_-]", "_", f"{server.name}__{tool}")[:56]
            while name in offered:
                name += f"_{len(offered)}"
            offered[name] = (server, tool)
    return offered


def own_tools(servers: list[Server]) -> list[Json]:
    has_resources = any("resources" in server.session.server_capabilities for server in servers)
    return [definition(name, {"inputSchema": {}}) for name in resources.TOOLS if has_resources]


def run_own_tool(name: str, arguments: Json, servers: list[Server]) -> str:
    named = [server for server in servers if server.name == arguments["server"]]
    return named[0].resources.run(name, arguments) if named else "Error: there is no such server"


def complete(messages: list[Json], offered: Offer, own: list[Json]) -> Json:
    tools = own + [definition(name, server.tools[tool]) for name, (server, tool) in offered.items()]
    body = {"model": "mock", "messages": messages, "tools": tools}
    response = web.Exchange().open("POST", os.environ["MODEL_URL"] + "/chat/completions", {}, body)
    if response.status != 200:
        raise web.refusal(response)
    return json.load(response)["choices"][0]["message"]


def definition(name: str, tool: Json) -> Json:
    parameters = schemas.for_model(tool["inputSchema"])
    function = {"name": name, "description": tool.get("description") or "", "parameters": parameters}
    return {"type": "function", "function": function}


def run_calls(calls: list[Json], offered: Offer, servers: list[Server]) -> list[Json]:
    """Calls of read-only tools overlap; any other is awaited before the next begins."""
    results = [{"role": "tool", "tool_call_id": call["id"]} for call in calls]

    def run(result: Json, server: Server, tool: str, arguments: str) -> None:
        result["content"] = server.call(tool, json.loads(arguments))

    threads = []
    for call, result in zip(calls, results):
        name, arguments = call["function"]["name"], call["function"]["arguments"]
        if name in resources.TOOLS:
            result["content"] = run_own_tool(name, json.loads(arguments), servers)
            continue
        if name not in offered:
            result["content"] = f"Error: there is no such tool: {name}"
            continue
        server, tool = offered[name]
        if server.is_read_only(tool):
            threads.append(in_background(run, result, server, tool, arguments))
        else:
            run(result, server, tool, arguments)
    for thread in threads:
        thread.join()
    return results
