"""The common keywords of JSON Schema. Other keywords accept any value, and a reference to a URL accepts none."""

from typing import Any

from protocol import Json

DIALECTS = ("https://json-schema.org/draft/2020-12/schema", "http://json-schema.org/draft-07/schema")
TYPES = {
    dict: ["object"],
    list: ["array"],
    str: ["string"],
    bool: ["boolean"],
    int: ["integer", "number"],
    float: ["number"],
    type(None): ["null"],
}


def check_root(schema: Any) -> None:
    """Raises ValueError for what cannot be a tool's schema."""
    if not isinstance(schema, dict):
        raise ValueError("its schema is not an object")
    if str(schema.get("$schema", DIALECTS[0])).removesuffix("#") not in DIALECTS:
        raise ValueError(f"the schema dialect {schema['$schema']} is not supported")


def is_draft_07(root: Json) -> bool:
    return "draft-07" in root.get("$schema", "")


def accepts(schema: Any, value: Any, draft_07: bool) -> bool:
    if not isinstance(schema, dict):
        return schema is not False
    if is_remote(schema.get("$ref", "")):
        return False
    if "type" in schema and not any(name in schema["type"] for name in TYPES[type(value)]):
        return False
    if "enum" in schema and value not in schema["enum"]:
        return False
    if isinstance(value, list):
        first = [] if draft_07 else schema.get("prefixItems", [])
        each = first + [schema.get("items")] * len(value)
        return all(accepts(part, item, draft_07) for part, item in zip(each, value))
    if isinstance(value, dict):
        properties = schema.get("properties", {})
        is_complete = all(name in value for name in schema.get("required", []))
        return is_complete and all(accepts(properties.get(name), it, draft_07) for name, it in value.items())
    return True


def is_remote(reference: str) -> bool:
    return "://" in reference


def for_model(schema: Json) -> Json:
    """Model APIs take only a plain object at the root."""
    return {key: value for key, value in schema.items() if key not in ("anyOf", "oneOf", "allOf")} | {"type": "object"}
