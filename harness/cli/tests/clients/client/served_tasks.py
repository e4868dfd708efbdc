"""Running a server's requests as tasks, as 2025-11-25 has them."""

import threading
import uuid
from datetime import datetime, timezone
from typing import Callable

from connection import in_background
from protocol import INTERNAL_ERROR, INVALID_PARAMS, Json, RpcError
from session import RELATED_TASK

MAX_TTL_MS = 3_600_000
PAGE_SIZE = 2


def now() -> str:
    return datetime.now(timezone.utc).isoformat()


class ServedTask:
    def __init__(self, ttl_ms: int) -> None:
        self.id = new_id()
        self.state = {"taskId": self.id, "status": "working", "createdAt": now(), "lastUpdatedAt": now(), "ttl": ttl_ms}
        self.outcome: Json | RpcError = {}
        self.ended = threading.Event()

    def run(self, work: Callable[[], Json]) -> None:
        try:
            self.end({"status": "completed"}, work())
        except RpcError as error:
            self.end({"status": "failed", "statusMessage": error.message}, error)

    def end(self, state: Json, outcome: Json | RpcError) -> None:
        if not self.ended.is_set():
            self.state, self.outcome = self.state | state | {"lastUpdatedAt": now()}, outcome
            self.ended.set()

    def result(self) -> Json:
        self.ended.wait()
        if isinstance(self.outcome, RpcError):
            raise self.outcome
        return self.outcome | {"_meta": {RELATED_TASK: {"taskId": self.id}}}

    def cancel(self) -> Json:
        if self.ended.is_set():
            raise RpcError(INVALID_PARAMS, "The task has ended")
        self.end({"status": "cancelled"}, RpcError(INTERNAL_ERROR, "The task was cancelled"))
        return self.state


def new_id() -> str:
    return str(uuid.uuid4())


class ServedTasks:
    """Those of one server."""

    def __init__(self) -> None:
        self.tasks: dict[str, ServedTask] = {}

    def begin(self, asked: Json, work: Callable[[], Json]) -> Json:
        task = ServedTask(min(asked.get("ttl", MAX_TTL_MS), MAX_TTL_MS))
        self.tasks[task.id] = task
        created = {"task": task.state}
        in_background(task.run, work)
        return created

    def answer(self, method: str, params: Json) -> Json:
        if method == "tasks/list":
            return self.page(params.get("cursor"))
        task = self.named(params["taskId"])
        return task.result() if method == "tasks/result" else task.cancel() if method == "tasks/cancel" else task.state

    def named(self, id: str) -> ServedTask:
        if id not in self.tasks:
            raise RpcError(INVALID_PARAMS, "There is no such task")
        return self.tasks[id]

    def page(self, cursor: str | None) -> Json:
        """A cursor is the id of its page's first task."""
        ids = list(self.tasks)
        rest = ids[ids.index(self.named(cursor).id) :] if cursor else ids
        more = {"nextCursor": rest[PAGE_SIZE]} if len(rest) > PAGE_SIZE else {}
        return {"tasks": [self.tasks[id].state for id in rest[:PAGE_SIZE]]} | more
