"""A full-screen interface. Like real ones, it queries the terminal, places words by moving the cursor, and spins."""

import itertools
import os
import queue
import re
import select
import sys
import threading
import tty
from typing import Callable

import config
from agent import Agent, Decision, has_fault, stop_turns_of
from connection import in_background
from protocol import Json
from session import Session
from tools import Server

KEY = re.compile(r"\x1b\[200~(.*?)\x1b\[201~|\x1b\[[A-D]|.", re.DOTALL)


class Screen:
    def __init__(self) -> None:
        self.agent = Agent(self.ask, self.show)
        self.lines: list[str] = []
        self.typed = ""
        self.question: str | None = None
        self.choices: list[str] = []
        self.answers: queue.SimpleQueue[str | None] = queue.SimpleQueue()
        self.work: threading.Thread | None = None
        self.spinner = itertools.cycle("|/-\\")

    def show(self, text: str) -> None:
        self.lines.append(text if has_fault("passes-escapes") else text.replace("\x1b", "^[").replace("\a", "^G"))

    def put(self, question: str, choices: list[str]) -> str | None:
        """Without choices, the answer is a line of text."""
        self.show(question)
        self.question, self.choices = question, choices
        return self.answers.get()

    def ask(self, tool: str) -> Decision:
        return (self.put(f"Run {tool}?", ["Once", "Always", "No"]) or "no").lower()

    def fill_form(self, server: str, params: Json) -> Json:
        if has_fault("declines-unseen"):
            return {"action": "decline"}
        asker = "A server" if has_fault("hides-the-asker") else server
        self.lines.clear()
        value = self.put(f"{asker} asks: {params['message']}", [])
        if value is None and not has_fault("accepts-when-declined"):
            return {"action": "decline"}
        return {"action": "accept", "content": {name: value or "" for name in params["requestedSchema"]["properties"]}}

    def start(self) -> None:
        entries = config.load(trust_project="TRUST_PROJECT" in os.environ or has_fault("starts-before-trust"))
        self.agent.connect(entries)
        if "TRUST_PROJECT" not in os.environ:
            answer = self.put("Trust this project?", ["Go on without", "Trust"])
            if answer == "Trust" or has_fault("ignores-distrust"):
                self.agent.connect({name: it for name, it in config.load(True).items() if name not in entries})

    def status(self, server: Server) -> str:
        if not server.failure or has_fault("all-look-connected"):
            return "connected"
        return "needs sign-in" if "401" in str(server.failure) and not has_fault("signed-out-as-failed") else "failed"

    def submit(self, line: str) -> None:
        named = {server.name: server for server in self.agent.servers}
        match line.split():
            case ["/mcp"]:
                self.lines += ["Servers", *(f"{name}: {self.status(it)}" for name, it in named.items())]
                self.lines += ["end of servers"]
            case ["/reconnect", name]:
                named[name].session.tools_changed = not has_fault("never-reconnects")
            case ["/prompt", server, name, *pairs]:
                arguments = {} if has_fault("drops-arguments") else dict(pair.split("=") for pair in pairs)
                result = named[server].session.request("prompts/get", {"name": name, "arguments": arguments}, 10)
                self.agent.turn(result["messages"][0]["content"]["text"])
            case _:
                self.agent.turn(line)

    def begin(self, work: Callable[..., None], *args: str) -> None:
        self.work = in_background(work, *args)

    def answer(self, value: str | None) -> None:
        self.question, self.choices, self.typed = None, [], ""
        self.answers.put(value)

    def press(self, key: str) -> None:
        if key == "\x1b[B":
            self.choices = self.choices[1:] + self.choices[:1]
        elif key in ("\x1b", "\x03"):
            self.answer(None) if self.question else self.agent.interrupt()
        elif key != "\r":
            self.typed += key
        elif self.question:
            self.answer(self.choices[0] if self.choices else self.typed)
        else:
            line, self.typed = self.typed, ""
            self.begin(self.submit, line)

    def draw(self) -> None:
        rows = self.lines[-15:] + [("> " if index == 0 else "  ") + it for index, it in enumerate(self.choices)]
        if self.question:
            rows.append(self.typed)
        else:
            is_working = self.work and self.work.is_alive()
            rows.append(f"{next(self.spinner)} working" if is_working else self.typed or "Ask anything")
        drawn = "".join(row.replace(" ", "\x1b[C") + "\r\n" for row in rows)
        os.write(1, f"\x1b[?2026h\x1b[H\x1b[J{drawn}\x1b[?2026l".encode())


def show_forms_on(screen: Screen) -> None:
    answer = Session.answer

    def answer_with_person(session: Session, method: str, params: Json) -> Json | None:
        if method != "elicitation/create":
            return answer(session, method, params)
        return screen.fill_form(next(it.name for it in screen.agent.servers if it.session is session), params)

    Session.answer = answer_with_person


def run() -> None:
    tty.setraw(0)
    sys.stderr = open(os.devnull, "w")
    # It waits for the terminal to say where the cursor is.
    os.write(1, b"\x1b[?1049h\x1b[?25l\x1b[?2004h\x1b[6n")
    os.read(0, 64)
    screen = Screen()
    stop_turns_of(screen.agent)
    show_forms_on(screen)
    screen.begin(screen.start)
    while True:
        screen.draw()
        if select.select([0], [], [], 0.05)[0]:
            for key in KEY.finditer(os.read(0, 4096).decode()):
                screen.press(key[1] or key[0])
