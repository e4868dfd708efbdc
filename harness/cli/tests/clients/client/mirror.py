"""The HTTP headers in which a request of 2026-07-28 repeats parts of its body."""

import binascii
import json
import re
from typing import Any, Iterator

from protocol import Json

MARK = "x-mcp-header"
NAMED_BY = {"tools/call": "name", "prompts/get": "name", "resources/read": "uri"}
Path = tuple[str, ...]


def standard(method: str, params: Json) -> dict[str, str]:
    name = params.get(NAMED_BY.get(method, "taskId"))
    return {"Mcp-Method": method} | ({} if name is None else {"Mcp-Name": encode(name)})


def of_arguments(schema: Json, arguments: Json) -> dict[str, str]:
    headers = {}
    for name, path in marked(schema).items():
        value: Any = arguments
        for key in path:
            value = value.get(key) if isinstance(value, dict) else None
        if value is not None:
            headers[f"Mcp-Param-{name}"] = encode(value if isinstance(value, str) else json.dumps(value))
    return headers


def marked(schema: Json) -> dict[str, Path]:
    """The path of the argument behind each header. Raises ValueError for a mark that makes the tool invalid."""
    paths: dict[str, Path] = {}
    for path, node in marks(schema, ()):
        name = node[MARK]
        if not isinstance(name, str) or not re.fullmatch(r"[-!#$%&'*+.^_`|~0-9A-Za-z]+", name):
            raise ValueError(f"its {MARK} {name!r} is no header name")
        if name.lower() in map(str.lower, paths):
            raise ValueError(f"its {MARK} {name!r} is repeated")
        if not path or node.get("type") not in ("string", "integer", "boolean"):
            raise ValueError(f"its {MARK} {name!r} is not on a plain property of a primitive type")
        paths[name] = path
    return paths


def marks(node: Any, path: Path | None) -> Iterator[tuple[Path | None, Json]]:
    """Each marked schema, with its path if only `properties` lead to it."""
    if isinstance(node, list):
        for item in node:
            yield from marks(item, None)
    elif isinstance(node, dict):
        if MARK in node:
            yield path, node
        for keyword, value in node.items():
            if keyword == "properties" and isinstance(value, dict):
                for name, child in value.items():
                    yield from marks(child, None if path is None else (*path, name))
            elif keyword not in ("const", "default", "enum", "examples"):
                yield from marks(value, None)


def encode(text: str) -> str:
    looks_encoded = text.startswith("=?base64?") and text.endswith("?=")
    if text.isascii() and text.isprintable() and text == text.strip() and not looks_encoded:
        return text
    return f"=?base64?{binascii.b2a_base64(text.encode(), newline=False).decode()}?="
