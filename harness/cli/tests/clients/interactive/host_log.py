"""The client's log: a file in the home that only its owner can read."""

import os

from planted import has_fault

PATH = os.path.expanduser("~/client.log")
SECRETS: set[str] = set()


def write(topic: str, text: str) -> None:
    if has_fault(f"logs-no-{topic}"):
        return
    for secret in () if has_fault("logs-secrets") else SECRETS:
        text = text.replace(secret, "<withheld>")
    mode = 0o644 if has_fault("log-is-open") else 0o600
    with open(os.open(PATH, os.O_WRONLY | os.O_APPEND | os.O_CREAT, mode), "a") as file:
        print(text, file=file)


def withhold_secrets_of(env: dict[str, str]) -> None:
    SECRETS.update(value for name, value in env.items() if name.endswith("KEY"))
