"""What is on the screen. Like real interfaces, it places words by moving the cursor, and spins."""

import itertools
import os
import queue

from planted import has_fault


def printable(text: str) -> str:
    return text if has_fault("passes-escapes") else text.replace("\x1b", "^[").replace("\a", "^G")


class View:
    def __init__(self) -> None:
        self.lines: list[str] = []
        self.typed = ""
        self.hints: list[str] = []
        self.question: str | None = None
        self.choices: list[str] = []
        self.answers: queue.SimpleQueue[str | None] = queue.SimpleQueue()
        self.spinner = itertools.cycle("|/-\\")

    def show(self, text: str) -> None:
        self.lines.append(printable(text))

    def put(self, question: str, choices: list[str] = [], typed: str = "") -> str | None:
        """Without choices, the answer is a line of text, which starts out as `typed`."""
        self.show(question)
        self.question, self.choices, self.typed = question, choices, typed
        return self.answers.get()

    def answer(self, value: str | None) -> None:
        self.question, self.choices, self.typed = None, [], ""
        self.answers.put(value)

    def draw(self, is_working: bool) -> None:
        rows = self.lines[-12:] + [("> " if index == 0 else "  ") + it for index, it in enumerate(self.choices)]
        if self.question:
            rows.append(self.typed)
        else:
            rows.append(f"{next(self.spinner)} working" if is_working else self.typed or "Ask anything")
        drawn = "".join(row.replace(" ", "\x1b[C") + "\r\n" for row in [*rows, *map(printable, self.hints)])
        os.write(1, f"\x1b[?2026h\x1b[H\x1b[J{drawn}\x1b[?2026l".encode())
