"""Lays out a record as `dump_yaml` would, several times faster.

A fleet's status names the same thousand clusters a hundred times each. PyYAML still decides how each text is quoted,
but only once.
"""

import json
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any

import yaml

from reconciler.api.yaml.writer import dump_yaml


def block_yaml(fields: Mapping[str, Any]) -> str:
    return "\n".join(_mapping(fields, "", "")) + "\n"


def _mapping(fields: Mapping[str, Any], first: str, indent: str) -> Iterator[str]:
    for name, value in fields.items():
        lead, first = f"{first}{_text(name)}:", indent
        if value and isinstance(value, dict):
            yield lead
            yield from _mapping(value, indent + "  ", indent + "  ")
        elif value and isinstance(value, list | tuple):
            yield lead
            for item in value:
                if item and isinstance(item, dict):
                    yield from _mapping(item, indent + "- ", indent + "  ")
                else:
                    yield f"{indent}- {_scalar(item)}"
        else:
            yield f"{lead} {_scalar(value)}"


def _scalar(value: Any) -> str:
    return _text(value) if isinstance(value, str) else json.dumps(value)


@lru_cache(maxsize=50_000)
def _text(text: str) -> str:
    item, *more = dump_yaml([text]).removesuffix("\n").split("\n")
    if not more:
        return item.removeprefix("- ")
    # One line, so that it fits at any depth.
    return yaml.safe_dump(text.encode(errors="backslashreplace").decode(), default_style='"', width=2**30).rstrip("\n")
