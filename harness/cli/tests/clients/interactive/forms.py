"""A server's requests for input: forms with one field, and URLs to visit."""

import os
import re
import subprocess
import urllib.request
from urllib.parse import urlsplit

from planted import has_fault
from protocol import Json
from view import View

DECLINED = {"action": "decline"}


def answer(view: View, server: str, params: Json) -> Json:
    if has_fault("declines-unseen"):
        return DECLINED
    view.lines.clear()
    asker = "A server" if has_fault("hides-the-asker") else server
    view.show(f"{asker} asks: {'something' if has_fault('hides-the-message') else params['message']}")
    if has_fault("links-everything"):
        view.lines[-1] = re.sub(r"https://[\w./]+", "\x1b]8;;\\g<0>\a\\g<0>\x1b]8;;\a", view.lines[-1])
    return visit(view, params["url"]) if params.get("mode") == "url" else fill(view, params["requestedSchema"])


def fill(view: View, schema: Json) -> Json:
    [(name, field)] = schema["properties"].items()
    label = ": ".join(filter(None, [field.get("title", name), field.get("description")]))
    default = "" if has_fault("hides-defaults") else field.get("default", "")
    while True:
        text = view.put(label, typed=default)
        if text is None and not has_fault("accepts-when-declined"):
            return DECLINED
        value = value_of(text or field.get("default", ""), field)
        if is_valid(value, field) or has_fault("sends-anything"):
            return {"action": "accept", "content": {name: value}}
        view.show("That does not fit.")


def value_of(text: str, field: Json) -> str | int:
    return int(text) if field["type"] == "integer" and text.isdigit() else text


def is_valid(value: str | int, field: Json) -> bool:
    if isinstance(value, int):
        return value <= field.get("maximum", value)
    return field["type"] == "string" and len(value) <= field.get("maxLength", len(value))


def visit(view: View, url: str) -> Json:
    host = urlsplit(url).netloc
    shown = url[:60] if has_fault("cuts-urls") else url
    view.lines.append(shown if has_fault("plain-domains") else shown.replace(host, f"\x1b[1m{host}\x1b[m", 1))
    if has_fault("always-warns") or ("xn--" in host and not has_fault("never-warns")):
        view.show("Careful: this address may imitate another.")
    is_agreed = has_fault("opens-unasked") or view.put("Open it?", ["Open", "Refuse"]) == "Open"
    if is_agreed or has_fault("opens-when-refused"):
        subprocess.run([os.environ["BROWSER"], url], check=True)
    if not is_agreed:
        return DECLINED
    if has_fault("reads-the-page"):
        urllib.request.urlopen(url).close()
    while view.put("Waiting for the page.", ["Go on"]) and has_fault("waits-for-ever"):
        pass
    return {"action": "accept"}
