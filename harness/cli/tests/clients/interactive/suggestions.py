"""Suggestions for the last argument of a line such as `/prompt SERVER NAME ARGUMENT=VALUE`."""

import os
import re
import threading

from agent import Agent
from planted import has_fault
from protocol import Failure
from view import View

LINE = re.compile(r"/prompt (\S+) (\S+) .*?(\w+)=(\S*)")
PAUSE_S = 0.25


class Suggestions:
    def __init__(self, agent: Agent, view: View) -> None:
        self.agent = agent
        self.view = view
        self.timer: threading.Timer | None = None

    def line_changed(self) -> None:
        self.view.hints = []
        if self.timer and not has_fault("asks-at-each-key"):
            self.timer.cancel()
        if line := LINE.fullmatch(self.view.typed):
            self.timer = threading.Timer(PAUSE_S, self.fetch, line.groups())
            self.timer.start()

    def fetch(self, owner: str, prompt: str, argument: str, value: str) -> None:
        params = {"ref": {"type": "ref/prompt", "name": prompt}, "argument": {"name": argument, "value": value}}
        for server in self.agent.servers:
            if server.name != owner and not has_fault("asks-every-server"):
                continue
            try:
                self.view.hints += server.session.request("completion/complete", params, 10)["completion"]["values"]
            except (Failure, KeyError):
                if has_fault("dies-without-suggestions"):
                    os._exit(1)
