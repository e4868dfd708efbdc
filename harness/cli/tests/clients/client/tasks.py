"""Following a call that runs as a task, in the form of 2025-11-25 or of the extension to 2026-07-28."""

import time

from protocol import Failure, Json, RpcError, TimedOut
from session import Session

ENDED = ("completed", "failed", "cancelled")


class Task:
    def __init__(self, session: Session, created: Json, seconds: float) -> None:
        self.session = session
        self.state = created
        self.id: str = created["taskId"]
        self.deadline = time.monotonic() + seconds
        self.answered: set[str] = set()

    def ask(self, method: str, more: Json = {}) -> Json:
        return self.session.request(method, {"taskId": self.id} | more, self.session.startup_s)

    def interval_s(self) -> float:
        return self.state.get("pollIntervalMs", self.state.get("pollInterval", 1000)) / 1000

    def poll(self) -> None:
        time.sleep(self.interval_s())
        if time.monotonic() > self.deadline:
            self.cancel()
            raise TimedOut("the task timed out")
        self.state = self.ask("tasks/get")

    def cancel(self) -> None:
        self.ask("tasks/cancel")

    def core_result(self) -> Json:
        while self.state["status"] == "working":
            self.poll()
        return self.ask("tasks/result")

    def extension_result(self) -> Json:
        self.poll()
        while self.state["status"] not in ENDED:
            self.give_input()
            self.poll()
        if "error" in self.state:
            raise RpcError.of(self.state["error"])
        if "result" not in self.state:
            raise Failure("the task was cancelled")
        return self.state["result"]

    def give_input(self) -> None:
        for key, request in self.state.get("inputRequests", {}).items():
            if key not in self.answered:
                self.answered.add(key)
                answer = self.session.answer(request["method"], request.get("params") or {})
                self.ask("tasks/update", {"inputResponses": {key: answer}})
