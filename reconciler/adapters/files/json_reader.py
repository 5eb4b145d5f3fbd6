"""JSON values one after another, as `jq` prints them and kubectl reads them."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import yaml

from reconciler.api.yaml.limits import MAX_DEPTH
from reconciler.api.yaml.reader import AliasBudget, Fault, YamlReader, too_deep
from reconciler.api.yaml.scalars import BadScalar, json_number

_VALUE_START = re.compile(r"[^ \t\r\n]")
# Allowed in a JSON string, but an error or a line break in YAML.
_NOT_YAML = re.compile(r"\\u[dD][89a-fA-F][0-9a-fA-F]{2}|[\x7f-\x9f\u2028\u2029\ufffe\uffff]")
_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")


class NotJson(Fault):
    pass


class JsonValue(NamedTuple):
    value: Any
    # The same layout, fit for the YAML parser, which finds positions.
    as_yaml: str
    # Counting from 0.
    line: int
    column: int
    remarks: list[Fault]


def read_json_values(text: str) -> Iterator[JsonValue]:
    has_repeats = False

    def mapping(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        nonlocal has_repeats
        result = dict(pairs)
        has_repeats |= len(result) < len(pairs)
        return result

    decoder = json.JSONDecoder(
        object_pairs_hook=mapping, parse_float=_number, parse_int=_number, parse_constant=_number
    )
    start = end = line = line_start = 0
    while first := _VALUE_START.search(text, end):
        previous, start, has_repeats = start, first.start(), False
        line += text.count("\n", previous, start)
        line_start = text.rfind("\n", previous, start) + 1 or line_start
        try:
            value, end = decoder.raw_decode(text, start)
        except RecursionError:
            raise too_deep(line) from None
        except json.JSONDecodeError as error:
            raise _not_json(error) from None
        except BadScalar as error:
            raise NotJson("refused-syntax", str(error), "put the value in quotes if it is text", line) from None
        if _is_too_deep(value):
            raise too_deep(line)
        if _SURROGATE_ESCAPE.search(text, start, end):
            # Go replaces half of a surrogate pair; Python would keep it, and fail when it is written.
            value = json.loads(re.sub("[\ud800-\udfff]", "\ufffd", json.dumps(value, ensure_ascii=False)))
        as_yaml = _NOT_YAML.sub(lambda match: "?" * len(match[0]), text[start:end])
        yield JsonValue(value, as_yaml, line, start - line_start, _repeated_keys(as_yaml, line) if has_repeats else [])


def _number(digits: str) -> int | float:
    return json_number(int(digits) if len(digits) <= 20 and digits.lstrip("-").isdigit() else float(digits))


def _not_json(error: json.JSONDecodeError) -> NotJson:
    hint = "JSON has no comments, no comma before a closing bracket, and only double quotes"
    if error.pos >= len(error.doc.rstrip()) or error.msg.startswith("Unterminated"):
        hint = "the file seems cut short; restore the rest"
    cause = error.msg.removesuffix(" at").removesuffix(" starting")
    message = f"not valid JSON: {cause[0].lower()}{cause[1:]}"
    return NotJson("refused-syntax", message, hint, error.lineno - 1, error.colno - 1)


def _repeated_keys(as_yaml: str, line: int) -> list[Fault]:
    unplaced = Fault("duplicate-key", "a key is written twice, and kubectl silently drops the first", "keep one")
    reader = YamlReader(as_yaml, AliasBudget(0), line)
    try:
        reader.read()
    except (Fault, yaml.YAMLError):
        return [unplaced]
    return reader.remarks or [unplaced]


def _is_too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        containers = [item.values() if type(item) is dict else item for item in level if type(item) in (dict, list)]
        if not containers:
            return False
        level = [child for container in containers for child in container]
    return True
