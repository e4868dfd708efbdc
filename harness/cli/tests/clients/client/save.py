"""Adding a server to the user's file, and removing one."""

import os
import sys
from typing import Any

import config
import formats


def add(name: str, command: str, *variables: str) -> None:
    entry = {"command": command, "env": dict(variable.split("=", 1) for variable in variables)}
    path = os.path.expanduser(f"~/{config.FILE}")
    try:
        document, comments = load(path)
    except ValueError as cause:
        sys.exit(f"error: {path} does not parse: {cause}")
    if config.IS_LIST:
        document.setdefault(config.KEY, []).append({"name": name, **entry})
    else:
        document.setdefault(config.KEY, {})[name] = entry
    store(path, "\n".join([*comments, formats.write(document, config.FORMAT)]))


def remove(name: str) -> None:
    path = os.path.expanduser(f"~/{config.FILE}")
    document, comments = load(path)
    document[config.KEY] = without(document[config.KEY], name)
    store(path, "\n".join([*comments, formats.write(document, config.FORMAT)]))


def without(servers: Any, name: str) -> Any:
    if config.IS_LIST:
        return [entry for entry in servers if entry["name"] != name]
    return {other: entry for other, entry in servers.items() if other != name}


def load(path: str) -> tuple[Any, list[str]]:
    if not os.path.exists(path):
        return {}, []
    with open(path, encoding="utf-8-sig") as file:
        text = file.read()
    return formats.parse(text, config.FORMAT), formats.split_comments(text, config.FORMAT)[1]


def store(path: str, text: str) -> None:
    with open(path, "w", encoding="utf-8") as file:
        file.write(text)
