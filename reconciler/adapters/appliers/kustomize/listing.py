"""Adds entries to a kustomization's `resources`, and leaves the rest of its text as it is."""

import json
from collections.abc import Sequence

import yaml


def with_resources(text: str, entries: Sequence[str]) -> str:
    """The entries must be plain paths. A text that is no mapping comes back as it is."""
    mark, text = text[:1] * text.startswith("\ufeff"), text.removeprefix("\ufeff")
    try:
        root = yaml.compose(text, yaml.SafeLoader)
    except yaml.YAMLError:
        return mark + text
    fields = root.value if isinstance(root, yaml.MappingNode) else []
    listed = next((value for key, value in fields if key.value == "resources"), None)
    newline = "\r\n" if "\r\n" in text else "\n"
    if isinstance(listed, yaml.SequenceNode) and listed.flow_style:
        at = listed.start_mark.index + 1
        added = ", ".join([*map(json.dumps, entries), *[""] * bool(listed.value)])
    elif isinstance(listed, yaml.SequenceNode):
        at = listed.start_mark.index
        added = "".join(f"- {entry}{newline}{' ' * listed.start_mark.column}" for entry in entries)
    elif listed:
        at, added = listed.start_mark.index, f" {json.dumps(list(entries))}"
    else:
        lines = ["" if text.endswith("\n") else newline, "resources:", *(f"{newline}- {entry}" for entry in entries)]
        at, added = len(text), "".join((*lines, newline)) if fields else ""
    return mark + text[:at] + added + text[at:]
