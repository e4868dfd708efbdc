"""The one fault that a test has planted."""

import os


def has_fault(name: str) -> bool:
    return os.environ.get("SESSION_FAULT") == name
