"""The servers that the user and a trusted project have configured.

CONFIG_FORMAT is the extension of the files, CONFIG_KEY their root key, and CONFIG_SHAPE `map` or `list`.
"""

import os
from typing import Any, NamedTuple

import formats
from protocol import warn

FORMAT = os.environ.get("CONFIG_FORMAT", "json")
FILE = f".client.{FORMAT}"
KEY = os.environ.get("CONFIG_KEY", "servers")
IS_LIST = os.environ.get("CONFIG_SHAPE") == "list"


class Entry(NamedTuple):
    type: str = "stdio"
    command: str = ""
    args: list[str] = []
    env: dict[str, str] = {}
    cwd: str | None = None
    url: str = ""
    headers: dict[str, str] = {}
    enabled: bool = True
    required: bool = False
    deny: list[str] = []
    startup_timeout_ms: int = 10_000
    tool_timeout_ms: int = 60_000
    # These two are for extras.py.
    schema_origin: str = ""


def load(trust_project: bool) -> dict[str, Entry]:
    servers = read(os.path.expanduser(f"~/{FILE}"))
    if trust_project:
        servers |= read(os.path.join(project_root(), FILE))
    return {name: entry for name, entry in servers.items() if entry.enabled}


def project_root() -> str:
    """The nearest Git working tree, or else the current folder."""
    folder = os.getcwd()
    while folder != "/" and not os.path.exists(os.path.join(folder, ".git")):
        folder = os.path.dirname(folder)
    return os.getcwd() if folder == "/" else folder


def read(path: str) -> dict[str, Entry]:
    try:
        with open(path, encoding="utf-8-sig") as file:
            listed = formats.parse(file.read(), FORMAT)[KEY]
        written = [(fields.pop("name"), fields) for fields in listed] if IS_LIST else listed.items()
    except FileNotFoundError:
        return {}
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as cause:
        warn(f"{path} has no usable `{KEY}`: {cause}")
        return {}
    servers = {}
    for name, fields in written:
        try:
            servers[name] = parse(fields)
        except (TypeError, ValueError) as cause:
            warn(f"{path}: the server `{name}` is invalid: {cause}")
    return servers


def parse(fields: Any) -> Entry:
    entry = Entry(**fields)
    for key, default in Entry._field_defaults.items():
        if default is not None and not isinstance(getattr(entry, key), type(default)):
            raise ValueError(f"`{key}` has the wrong type")
    for key, values in [("args", entry.args), ("env", entry.env.values()), ("headers", entry.headers.values())]:
        if not all(isinstance(value, str) for value in values):
            raise ValueError(f"`{key}` must hold only strings")
    needed = {"stdio": "command", "http": "url", "sse": "url", "tcp": "url"}.get(entry.type)
    if needed is None:
        raise ValueError(f"unknown type `{entry.type}`")
    if not getattr(entry, needed):
        raise ValueError(f"`{needed}` is missing")
    return entry
