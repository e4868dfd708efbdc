"""The agent's side of the Agent Client Protocol, for one session."""

import itertools
import json
import queue
import sys

import config
from agent import Agent, Decision, stop_turns_of
from connection import in_background
from planted import has_fault
from protocol import Json

KINDS: dict[Decision, str] = {"once": "allow_once", "always": "allow_always", "no": "reject_once"}
IDS = itertools.count(1)
RESPONSES: queue.SimpleQueue[Json] = queue.SimpleQueue()


def send(**message: object) -> None:
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def ask(tool: str, arguments: Json) -> Decision:
    options = [{"optionId": id, "name": id, "kind": kind} for id, kind in KINDS.items()]
    call = {"toolCallId": "call", "title": tool, "rawInput": arguments}
    params = {"sessionId": "only", "toolCall": call, "options": options}
    send(id=next(IDS), method="session/request_permission", params=params)
    return RESPONSES.get()["outcome"].get("optionId", "no")


def show(text: str) -> None:
    update = {"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": text}}
    send(method="session/update", params={"sessionId": "only", "update": update})


def entry_of(server: Json) -> config.Entry:
    def table(key: str) -> dict[str, str]:
        return {} if has_fault("drops-given-values") else {pair["name"]: pair["value"] for pair in server[key]}

    if "url" in server:
        return config.Entry(type=server["type"], url=server["url"], headers=table("headers"))
    return config.Entry(command=server["command"], args=server["args"], env=table("env"))


def serve() -> None:
    agent = Agent(ask, show)
    stop_turns_of(agent)

    def prompt(id: int, text: str) -> None:
        agent.turn(text)
        send(id=id, result={"stopReason": "cancelled" if agent.is_interrupted else "end_turn"})

    for line in sys.stdin:
        match json.loads(line):
            case {"method": "initialize", "id": id}:
                send(id=id, result={"protocolVersion": 1, "agentCapabilities": {"mcpCapabilities": {"http": True}}})
            case {"method": "session/new", "id": id} if has_fault("wants-sign-in"):
                send(id=id, error={"code": -32000, "message": "Authentication required"})
            case {"method": "session/new", "id": id, "params": {"mcpServers": given}}:
                configured = {} if has_fault("only-given-servers") else config.load(trust_project=False)
                agent.connect(configured | {it["name"]: entry_of(it) for it in given})
                send(id=id, result={"sessionId": "only"})
            case {"method": "session/prompt", "id": id, "params": {"prompt": [{"text": text}]}}:
                in_background(prompt, id, text)
            case {"method": "session/cancel"}:
                agent.interrupt()
            case {"result": result}:
                RESPONSES.put(result)
