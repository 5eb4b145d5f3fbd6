"""Masks what an applier put in the place of a variable such as `${DB_PASSWORD}`, whatever the field is called."""

import json
import re
from typing import Any

from reconciler.api import names
from reconciler.api.secrets.credentials import Says, says
from reconciler.api.secrets.marks import MASK

_VARIABLE = re.compile(r"\$\{(\w++)[^{}]*+\}")
# Not a mask alone, which would count as equal to git's line.
_EDITED_LINE = "…" + MASK


def has_credential_variable(value: Any) -> bool:
    """Whether a JSON value has a variable whose name says that it is a credential."""
    text = value if isinstance(value, str) else json.dumps(value, default=str)
    return "${" in text and any(says(name) is not Says.NOTHING for name in _VARIABLE.findall(text))


def mask_substituted(held: Any, written: Any) -> Any:
    """The hub's value, with a mask wherever git's has a credential's variable."""
    if not has_credential_variable(written):
        return held
    if isinstance(held, dict) and isinstance(written, dict):
        masked = {name: mask_substituted(each, written.get(name)) for name, each in held.items()}
        return _with_last_applied(masked, written)
    if isinstance(held, list) and isinstance(written, list):
        if all(isinstance(each, str) for each in (*held, *written)):
            return _lines(held, written)
        return [_entry(each, index, written) for index, each in enumerate(held)]
    if isinstance(written, str) and isinstance(held, str):
        return "\n".join(_lines(held.split("\n"), written.split("\n")))
    return MASK if isinstance(written, str) and type(held) in (int, float) else held


def _entry(held: Any, index: int, written: list[Any]) -> Any:
    """An entry is compared with the one of its name or path, or else with the one in its position."""
    twins = [
        each
        for field in ("name", "path")
        if isinstance(held, dict) and field in held
        for each in written
        if isinstance(each, dict) and each.get(field) == held[field]
    ]
    for twin in twins or written[index : index + 1]:
        held = mask_substituted(held, twin)
    return held


def _with_last_applied(body: dict[str, Any], written: Any) -> dict[str, Any]:
    try:
        annotations = body["metadata"]["annotations"]
        applied = json.loads(annotations[names.LAST_APPLIED])
    except (KeyError, TypeError, ValueError):
        return body
    if (masked := mask_substituted(applied, written)) == applied:
        return body
    annotations = {**annotations, names.LAST_APPLIED: json.dumps(masked, separators=(",", ":")) + "\n"}
    return {**body, "metadata": {**body["metadata"], "annotations": annotations}}


def _lines(held: list[str], written: list[str]) -> list[str]:
    in_git = set(written)
    masked = list(held)
    for position, template in enumerate(written):
        if not has_credential_variable(template):
            continue
        others = [index for index, line in enumerate(held) if line not in in_git]
        if not _VARIABLE.sub("", template).strip():
            # A variable alone matches any line, so only the line before it tells which is meant.
            previous = written[position - 1 : position]
            others = [index for index in others if held[index - 1 : index] == previous] or others
        filled = {index: line for index in others if (line := _filled(held[index], template)) is not None}
        if not filled and template not in held:
            from difflib import get_close_matches

            edited = get_close_matches(template[:200], [held[index][:200] for index in others], 1, 0)
            filled = {index: _EDITED_LINE for index in others if held[index][:200] in edited}
        for index, line in filled.items():
            masked[index] = line
    return masked


def _filled(line: str, template: str) -> str | None:
    """The line with masks for its credentials, if substitution can make it of the template."""
    first, *rest = _VARIABLE.split(template)
    if not line.startswith(first):
        return None
    result, start = first, len(first)
    for position in range(0, len(rest), 2):
        name, after = rest[position : position + 2]
        is_last = position + 2 == len(rest)
        is_credential = says(name) is not Says.NOTHING
        # A password may hold the text that follows it.
        end = line.rfind(after, start) if is_last or is_credential else line.find(after, start)
        if end < 0 or (is_last and end + len(after) != len(line)):
            return None
        result += (MASK if is_credential and end > start else line[start:end]) + after
        start = end + len(after)
    return result
