"""What all interfaces share: servers whose calls need approval, and turns that can be stopped."""

import os
from typing import Callable, Literal

import config
import host_log
import model
import session
import upkeep
from connection import in_background
from planted import has_fault
from protocol import SPEAKS, Failure, Json
from session import Session
from tools import Server

Decision = Literal["once", "always", "no"]


class Interrupted(Exception):
    pass


class Agent:
    def __init__(
        self,
        ask: Callable[[str, Json], Decision],
        show: Callable[[str], None],
        prepare: Callable[[Server], None] = lambda server: None,
    ) -> None:
        """`prepare` gets each server before it is connected."""
        declare_changing_roots()
        self.prepare = prepare
        self.ask = ask
        self.show = show
        self.servers: list[Server] = []
        self.allowed: set[str] = set()
        self.is_interrupted = False

    def connect(self, entries: dict[str, config.Entry]) -> None:
        for name, entry in entries.items():
            server = Server(name, Session(entry, SPEAKS[os.environ["SPEAKS"]]))
            server.call = self.guarded(server)
            upkeep.keep_log_of(server)
            self.prepare(server)
            server.refresh()
            self.servers.append(server)
            if "PING_MS" in os.environ:
                in_background(upkeep.keep_pinging, server)

    def guarded(self, server: Server) -> Callable[[str, Json], str]:
        call = server.call

        def call_if_allowed(tool: str, arguments: Json) -> str:
            if not self.allows(server, tool, arguments):
                return "Error: the user denied the call"
            host_log.write("calls", f"{server.name}: called {tool}")
            if not has_fault("calls-unseen"):
                self.show(f"Calling {server.name}/{tool}")
            result = call(tool, arguments)
            if not self.is_interrupted:
                self.show(result)
            return result

        return call_if_allowed

    def allows(self, server: Server, tool: str, arguments: Json) -> bool:
        name = tool if has_fault("remembers-by-tool-name") else f"{server.name}/{tool}"
        is_waved_through = has_fault("never-asks") or (has_fault("trusts-read-only") and server.is_read_only(tool))
        if "APPROVED" in os.environ or name in self.allowed or is_waved_through:
            return True
        decision = self.ask(f"{server.name}/{tool}", arguments)
        if (decision == "always" and not has_fault("forgets")) or (decision == "once" and has_fault("once-is-always")):
            self.allowed.add(name)
        return decision != "no" or has_fault("ignores-denial")

    def turn(self, prompt: str) -> None:
        self.is_interrupted = False
        try:
            self.show(model.turn(self.servers, prompt))
        except Interrupted:
            if not has_fault("stops-unseen"):
                self.show(os.environ.get("STOP_NOTICE", "Stopped."))

    def interrupt(self) -> None:
        self.is_interrupted = True
        for connection in filter(None, (server.session.connection for server in self.servers)):
            for id in list(connection.pending):
                if not has_fault("stops-silently"):
                    connection.cancel(id)
                connection.settle(id, Failure("stopped"))
        if has_fault("loses-tools-at-stop"):
            self.servers = []


def declare_changing_roots() -> None:
    plain = session.capabilities
    session.capabilities = lambda revision: plain(revision) | {"roots": {"listChanged": True}}


def stop_turns_of(agent: Agent) -> None:
    """Ends an interrupted turn before its next request to the model."""
    complete = model.complete

    def complete_unless_interrupted(messages: list[Json], offered: model.Offer, own: list[Json]) -> Json:
        if agent.is_interrupted:
            raise Interrupted
        return complete(messages, offered, own)

    model.complete = complete_unless_interrupted
