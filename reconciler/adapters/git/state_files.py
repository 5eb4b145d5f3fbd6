"""Our own small files in the git folder."""

from pathlib import Path
from typing import TypeVar

import msgspec

Value = TypeVar("Value")


def save(path: Path, value: object) -> None:
    """Whole or not at all. The caller holds the lock."""
    path.parent.mkdir(exist_ok=True)
    partial = path.with_suffix(".partial")
    partial.write_bytes(msgspec.json.encode(value))
    partial.replace(path)


def load(path: Path, type_: type[Value]) -> Value | None:
    """None if the file is absent or damaged."""
    try:
        return msgspec.json.decode(path.read_bytes(), type=type_)
    except (OSError, ValueError):
        return None
