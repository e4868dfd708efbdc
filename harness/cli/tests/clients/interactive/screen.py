"""A full-screen interface: its keys and its commands. Like real ones, it queries the terminal."""

import json
import os
import re
import select
import signal
import sys
import threading
import tty
from typing import Callable

import browser_sign_in
import config
import incoming
import session
from agent import Agent, Decision, stop_turns_of
from connection import in_background
from planted import has_fault
from protocol import Json
from suggestions import Suggestions
from tools import Server
from view import View

KEY = re.compile(r"\x1b\[200~(.*?)\x1b\[201~|\x1b\[[A-D]|.", re.DOTALL)


class Screen:
    def __init__(self) -> None:
        self.view = View()
        self.roots = incoming.Roots()
        self.agent = Agent(self.ask, self.view.show, lambda server: incoming.attend_to(server, self.view, self.roots))
        self.suggestions = Suggestions(self.agent, self.view)
        self.work: threading.Thread | None = None

    def ask(self, tool: str, arguments: Json) -> Decision:
        question = f"Run {tool}?" if has_fault("hides-inputs") else f"Run {tool} with {json.dumps(arguments)}?"
        return (self.view.put(question, ["Once", "Always", "No"]) or "no").lower()

    def start(self) -> None:
        is_trusted = "TRUST_PROJECT" in os.environ
        if is_trusted or has_fault("exposes-before-trust"):
            self.roots.add(os.getcwd())
        entries = config.load(trust_project=is_trusted or has_fault("starts-before-trust"))
        self.agent.connect(entries)
        if not is_trusted:
            answer = self.view.put("Trust this project?", ["Go on without", "Trust"])
            if answer == "Trust" or has_fault("ignores-distrust"):
                self.add_folder(os.getcwd())
                self.agent.connect({name: it for name, it in config.load(True).items() if name not in entries})

    def status(self, server: Server) -> str:
        if not server.failure or has_fault("all-look-connected"):
            return "connected"
        return "needs sign-in" if "401" in str(server.failure) and not has_fault("signed-out-as-failed") else "failed"

    def add_folder(self, path: str) -> None:
        self.roots.add(path)
        for server in self.agent.servers:
            if server.session.connection and not has_fault("changes-roots-silently"):
                server.session.connection.notify("notifications/roots/list_changed", {})

    def sign_in(self, server: Server) -> None:
        entry = server.session.entry
        token = browser_sign_in.token_for(entry.url)
        if not has_fault("needs-restart-after-sign-in"):
            server.session.entry = entry._replace(headers={"Authorization": f"Bearer {token}"})
            server.session.tools_changed = True

    def reload(self) -> None:
        known = [server.name for server in self.agent.servers]
        if has_fault("loses-servers-at-reload"):
            self.agent.servers = []
        if not has_fault("reloads-nothing"):
            entries = config.load(trust_project="TRUST_PROJECT" in os.environ)
            self.agent.connect({name: entry for name, entry in entries.items() if name not in known})

    def submit(self, line: str) -> None:
        named = {server.name: server for server in self.agent.servers}
        match line.split():
            case ["/mcp"]:
                self.view.lines += ["Servers", *(f"{name}: {self.status(it)}" for name, it in named.items())]
                self.view.lines += ["end of servers"]
            case ["/tools", name]:
                tools = named[name].tools
                self.view.show(f"{len(tools)} tools" if has_fault("only-counts-tools") else ", ".join(tools))
            case ["/add", path]:
                self.add_folder(path)
            case ["/login", name]:
                self.sign_in(named[name])
            case ["/reconnect", name]:
                named[name].session.tools_changed = not has_fault("never-reconnects")
            case ["/reload"]:
                self.reload()
            case ["/prompt", server, name, *pairs]:
                arguments = {} if has_fault("drops-arguments") else dict(pair.split("=") for pair in pairs)
                result = named[server].session.request("prompts/get", {"name": name, "arguments": arguments}, 10)
                self.agent.turn(result["messages"][0]["content"]["text"])
            case _:
                self.agent.turn(line)

    def begin(self, work: Callable[..., None], *args: str) -> None:
        self.work = in_background(work, *args)

    def press(self, key: str) -> None:
        view = self.view
        if key == "\x1b[B":
            view.choices = view.choices[1:] + view.choices[:1]
        elif key in ("\x1b", "\x03"):
            view.answer(None) if view.question else self.agent.interrupt()
        elif key == "\x15":
            view.typed = view.typed if view.question and has_fault("answers-are-final") else ""
        elif key != "\r":
            view.typed += key
        elif view.question:
            view.answer(view.choices[0] if view.choices else view.typed)
        else:
            line, view.typed = view.typed, ""
            self.begin(self.submit, line)
        self.suggestions.line_changed()


def declare_what_a_person_adds() -> None:
    plain = session.capabilities

    def capabilities(revision: str) -> Json:
        declared = plain(revision) | {"elicitation": {"form": {}, "url": {}}}
        if has_fault("undeclared-forms"):
            del declared["elicitation"]
        return declared

    session.capabilities = capabilities


def die_if_narrow() -> None:
    if os.get_terminal_size(1).columns < 60:
        os._exit(1)


def run() -> None:
    tty.setraw(0)
    sys.stderr = open(os.devnull, "w")
    # It waits for the terminal to say where the cursor is.
    os.write(1, b"\x1b[?1049h\x1b[?25l\x1b[?2004h\x1b[6n")
    os.read(0, 64)
    declare_what_a_person_adds()
    if has_fault("dies-when-narrow"):
        signal.signal(signal.SIGWINCH, lambda *_: die_if_narrow())
    screen = Screen()
    stop_turns_of(screen.agent)
    incoming.let_requests_wait_for(screen.view)
    screen.begin(screen.start)
    while True:
        screen.view.draw(is_working=bool(screen.work and screen.work.is_alive()))
        if select.select([0], [], [], 0.05)[0]:
            for key in KEY.finditer(os.read(0, 4096).decode()):
                screen.press(key[1] or key[0])
