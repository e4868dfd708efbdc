"""The stdio transport."""

import json
import os
import queue
import signal
import subprocess
from contextlib import suppress

from config import Entry
from connection import Connection, Handler, in_background
from protocol import Failure, Json, Unreachable

INHERITED = ("HOME", "PATH", "TMPDIR")
GRACE_S = 2


class Stdio(Connection):
    def __init__(self, entry: Entry, handler: Handler) -> None:
        super().__init__(handler)
        env = {name: os.environ[name] for name in INHERITED if name in os.environ} | entry.env
        pipe = subprocess.PIPE
        try:
            self.process = subprocess.Popen(
                [entry.command, *entry.args],
                env=env,
                cwd=entry.cwd,
                stdin=pipe,
                stdout=pipe,
                stderr=subprocess.DEVNULL,
                process_group=0,
            )
        except OSError as cause:
            raise Unreachable(f"cannot start {entry.command}: {cause}") from None
        self.outbox: queue.SimpleQueue[Json | None] = queue.SimpleQueue()
        in_background(self.write)
        self.reader = in_background(self.read)

    def send(self, message: Json, headers: dict[str, str]) -> None:
        self.outbox.put(message)

    def write(self) -> None:
        with suppress(BrokenPipeError), self.process.stdin as stdin:
            while message := self.outbox.get():
                stdin.write(json.dumps(message).encode() + b"\n")
                stdin.flush()

    def read(self) -> None:
        for line in self.process.stdout:
            if line.strip():
                self.receive(line)
        self.lose(Failure("the server exited or closed its output"))

    def close(self) -> None:
        """Closes the server's input, then escalates. Signals go to the group, to reach a server behind a launcher."""
        self.outbox.put(None)
        for escalation in (signal.SIGTERM, signal.SIGKILL):
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(GRACE_S)
                self.reader.join(GRACE_S)
                if not self.reader.is_alive():
                    return
            with suppress(ProcessLookupError):
                os.killpg(self.process.pid, escalation)
        self.process.wait()
