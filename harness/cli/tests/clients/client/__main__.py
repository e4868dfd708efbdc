"""A small MCP client, written from the specification.

    client turn PROMPT | chat | list | call SERVER TOOL ARGUMENTS | add SERVER COMMAND [NAME=VALUE]... | remove SERVER

SPEAKS names its revision (see protocol.py), MODEL_URL its model, and FAULT the faults to plant, joined by `+`
(see faults.py). EXTRAS adds the optional features that few hosts have (see extras.py).
The project's servers are used only if TRUST_PROJECT is set.
"""

import json
import os
import signal
import sys
from typing import Callable

import config
import prompts
from connection import in_background
from protocol import SPEAKS, Failure
from session import Session
from tools import Server


def for_each(servers: list[Server], work: Callable[[Server], None]) -> None:
    for thread in [in_background(work, server) for server in servers]:
        thread.join()


def show(servers: list[Server]) -> None:
    for server in servers:
        print(f"{server.name}: " + (f"failed: {server.failure}" if server.failure else f"{len(server.tools)} tools"))


def turn(servers: list[Server], prompt: str) -> None:
    import model

    print(model.turn(servers, prompt))


def use_prompt(servers: list[Server], server: str, name: str, *words: str) -> None:
    try:
        turn(servers, prompts.fetch(next(it for it in servers if it.name == server).session, name, list(words)))
    except Failure as cause:
        print(f"error: {cause}")


def chat(servers: list[Server]) -> None:
    print("ready>", flush=True)
    for line in sys.stdin:
        if line.strip() == "/list":
            show(servers)
        elif line.startswith("/prompt "):
            use_prompt(servers, *line.split()[1:])
        else:
            for_each(servers, Server.expire)
            turn(servers, line.strip())
        print("ready>", flush=True)


def run(servers: list[Server], command: list[str]) -> None:
    for_each(servers, Server.refresh)
    for server in servers:
        if server.failure and server.session.entry.required and command != ["list"]:
            raise Failure(f"the required server `{server.name}` failed: {server.failure}")
    match command:
        case ["turn", prompt]:
            turn(servers, prompt)
        case ["chat"]:
            chat(servers)
        case ["list"]:
            show(servers)
        case ["call", name, tool, arguments] if named := [server for server in servers if server.name == name]:
            print(named[0].call(tool, json.loads(arguments)))
        case _:
            raise Failure(f"unknown command or server: {command}")


def main() -> None:
    if "EXTRAS" in os.environ:
        import extras

        extras.add()
    if fault := os.environ.get("FAULT"):
        from faults import FAULTS

        for name in fault.split("+"):
            FAULTS[name]()
    if sys.argv[1:2] in (["add"], ["remove"]):
        import save

        return {"add": save.add, "remove": save.remove}[sys.argv[1]](*sys.argv[2:])
    for ending in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, lambda number, _: sys.exit(128 + number))
    speaks = SPEAKS[os.environ["SPEAKS"]]
    entries = config.load(trust_project="TRUST_PROJECT" in os.environ)
    if "CALLS_ONE_SERVER" in os.environ and sys.argv[1] == "call":
        entries = {name: entry for name, entry in entries.items() if name == sys.argv[2]}
    servers = [Server(name, Session(entry, speaks)) for name, entry in entries.items()]
    try:
        run(servers, sys.argv[1:])
    except Failure as cause:
        sys.exit(f"error: {cause}")
    finally:
        for_each(servers, lambda server: server.session.close())


main()
