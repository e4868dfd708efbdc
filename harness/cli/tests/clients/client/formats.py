"""Config files in JSON, JSONC, TOML and the part of YAML that a config needs."""

import json
import re
from typing import Any

QUOTED = r""""(?:[^"\\\n]|\\.)*"|'(?:[^'\n]|'')*'"""
HASH_COMMENT = r"#.*"
COMMENT = {"jsonc": r"//.*|/\*.*?\*/", "toml": HASH_COMMENT, "yaml": HASH_COMMENT}


def split_comments(text: str, format: str) -> tuple[str, list[str]]:
    """The text without its comments, and the comments."""
    if format not in COMMENT:
        return text, []
    pattern = re.compile(f"({QUOTED})|({COMMENT[format]})")
    return pattern.sub(lambda found: found[1] or "", text), [comment for _, comment in pattern.findall(text) if comment]


def parse(text: str, format: str) -> Any:
    """Raises ValueError for a file that does not parse."""
    bare, _ = split_comments(text, format)
    match format:
        case "toml":
            import tomllib

            return tomllib.loads(text)
        case "yaml":
            return yaml_block([line.rstrip() for line in bare.splitlines() if line.strip()])
        case "jsonc":
            return json.loads(re.sub(r",(\s*[}\]]\s*)$", r"\1", bare), object_pairs_hook=without_repeats)
    return json.loads(text, object_pairs_hook=without_repeats)


def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(dict(pairs)) < len(pairs):
        raise ValueError("a key is written twice")
    return dict(pairs)


def yaml_block(lines: list[str]) -> Any:
    if not lines:
        return None
    margin = len(lines[0]) - len(lines[0].lstrip())
    lines = [line[margin:] for line in lines]
    is_list = lines[0].startswith("- ")
    if len(lines) == 1 and not is_list and not yaml_key(lines[0]):
        return yaml_scalar(lines[0])
    starts = [at for at, line in enumerate(lines) if line[0] != " " and (is_list or not line.startswith("- "))]
    items = [lines[start:end] for start, end in zip(starts, starts[1:] + [len(lines)])]
    if is_list and all(first.startswith("- ") for first, *_ in items):
        return [yaml_block(["  " + first[2:], *rest]) for first, *rest in items]
    fields = {}
    for first, *rest in items:
        if not (key := yaml_key(first)):
            raise ValueError(f"expected a key in {first!r}")
        fields[yaml_scalar(key[1])] = yaml_scalar(key[2]) if key[2] else yaml_block(rest)
    return fields


def yaml_key(line: str) -> re.Match[str] | None:
    return re.fullmatch(rf"({QUOTED}|[\w-]+):(?: +(.*))?", line)


def yaml_scalar(text: str) -> Any:
    if text.startswith("'"):
        return text[1:-1].replace("''", "'")
    return text if re.fullmatch(r"(?!true$|false$)[A-Za-z_][\w-]*", text) else json.loads(text)


def write(document: Any, format: str) -> str:
    match format:
        case "toml":
            return "".join(f"{key} = {toml_value(value)}\n" for key, value in document.items())
        case "yaml":
            return "".join(f"{key}: {json.dumps(value)}\n" for key, value in document.items())
    return json.dumps(document, indent=2)


def toml_value(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{json.dumps(key)} = {toml_value(field)}" for key, field in value.items()) + "}"
    return "[" + ", ".join(map(toml_value, value)) + "]" if isinstance(value, list) else json.dumps(value)
