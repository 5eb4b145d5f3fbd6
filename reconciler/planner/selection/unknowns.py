"""Where git's value cannot be known, as behind a Secret's variable, the hub's is taken to be right."""

import re
from typing import Any

from reconciler.model.manifests import VARIES, is_unknown
from reconciler.planner.selection.field_paths import by_merge_key

_VARIABLE = re.compile(r"\$\{(?:[^{}]|\{[^{}]*\})*\}|" + VARIES)


def filled_from(wanted: Any, held: Any) -> Any:
    """Git's value, with the hub's in place of each unknown that could stand for it."""
    if isinstance(wanted, dict) and isinstance(held, dict):
        return {name: filled_from(value, held.get(name)) for name, value in wanted.items()}
    if isinstance(wanted, list) and isinstance(held, list):
        if (ours := by_merge_key(wanted)) and (theirs := by_merge_key(held)):
            return [filled_from(entry, theirs.get(name)) for name, entry in ours.items()]
        return [*map(filled_from, wanted, held), *wanted[len(held) :]]
    return held if held is not None and is_unknown(wanted) and _could_be(wanted, str(held)) else wanted


def _could_be(template: str, text: str) -> bool:
    if template.startswith("ENC["):
        return True
    first, *middle = _VARIABLE.split(template)
    last = middle.pop() if middle else ""
    position = len(first) if text.startswith(first) else -1
    for part in middle:
        found = text.find(part, position) if position >= 0 else -1
        position = found + len(part) if found >= 0 else -1
    return position >= 0 and text[position:].endswith(last)
