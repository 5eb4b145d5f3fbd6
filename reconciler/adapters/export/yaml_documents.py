"""Turns kubectl's YAML into JSON documents, with a native parser: PyYAML needs minutes for a large hub."""

import math
import re
from typing import Any

import msgspec
import yaml_rs

from reconciler.adapters.export.faults import ExportFault, too_deep, too_large, truncated, unreadable

# kubectl writes none, and the native parser neither bounds what they expand to nor knows merge keys.
_NO_ALIASES = yaml_rs.AliasLimits(max_total_replayed_events=0)
# The parser recurses on block nesting without a limit of its own. Such nesting can be no deeper than its indentation.
_DEEP_LINE = re.compile(r"\n[-?: \t\ufeff]{1000}")
# kubectl leaves these strings unquoted because they overflow Go's numbers: a short commit id, a long hex address.
_OVERFLOWING = re.compile(r" (?:[0-9][0-9_.]*[eE]\+?[0-9]{3,}|0x[0-9a-fA-F]{17,})(?=:? |:?$)", re.MULTILINE)
# A noncharacter, which makes the parser read a string. It is taken out again afterwards.
_KEEP_AS_TEXT = "\ufdd0"


def yaml_documents(text: str) -> list[bytes]:
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if _DEEP_LINE.search("\n" + text[:1000]) or _DEEP_LINE.search(text):
        raise too_deep()
    marked, marks = _OVERFLOWING.subn(_mark, text)
    try:
        parsed: Any = yaml_rs.loads(marked, parse_datetime=False, alias_limits=_NO_ALIASES)
    except yaml_rs.YAMLDecodeError as error:
        if not str(error).startswith("alias"):
            raise _fault(str(error), text) from None
        parsed = _with_aliases(text)
    documents = [value for value in (parsed if isinstance(parsed, list) else [parsed]) if value is not None]
    if documents and not text.rstrip(" ").endswith("\n") and not _ends_a_list(documents[-1]):
        hint = "export again; if the file is whole, end it with a line break"
        raise truncated("it stops in the middle of a line", hint, text.count("\n") + 1)
    try:
        encoded = [msgspec.json.encode(document) for document in documents]
    except TypeError:
        raise unreadable("it has a key that is not a string") from None
    return [document.replace(_KEEP_AS_TEXT.encode(), b"") for document in encoded] if marks else encoded


def _with_aliases(text: str) -> list[Any]:
    """The documents of a text that kubectl did not write, read as manifests are, within their limits."""
    from reconciler.adapters.files.documents import parse_file

    parsed = parse_file(text.encode(), "")
    for fault in parsed.faults:
        if fault.code == "refused-over-limit":
            raise too_large(f"it has YAML aliases, and {fault.message}")
        raise unreadable(fault.message, line=fault.at.line if fault.at else 0)
    return [document.value for document in parsed.documents]


def _mark(match: re.Match[str]) -> str:
    number = match[0][1:].replace("_", "")
    overflows = number.startswith("0x") or number.count(".") > 1 or math.isinf(float(number))
    return f" {_KEEP_AS_TEXT}{match[0][1:]}" if overflows else match[0]


def _ends_a_list(document: Any) -> bool:
    """Whether the file visibly goes on after its last item."""
    if not (isinstance(document, dict) and "items" in document and document.get("kind")):
        return False
    return not document["items"] or [*document][-1] != "items"


def _fault(error: str, text: str) -> ExportFault:
    """The fault for a parser's message. That quotes the text, so only its first and last lines are used."""
    cause = error.rsplit("\n", 1)[-1]
    if "recursion limit" in cause:
        return too_deep()
    if cause.startswith("duplicate mapping key"):
        return unreadable(
            "a key appears twice in one mapping, as when two outputs are appended to one file",
            "give each output its own file, or put a line `---` between them",
        )
    place = re.match(r"YAML parse error at line (\d+)", error)
    line = int(place[1]) if place else 0
    if line >= text.count("\n") or "end of stream" in cause:
        return truncated("its YAML stops in the middle of a value", line=line)
    return unreadable(f"it is not valid YAML ({cause})" if place else "it is not valid YAML", line=line)
