"""One YAML document, as kubectl reads it.

Values are built from the C parser's events. Its own composer would crash the process on deep nesting, and it
refuses an anchor that is defined twice.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import msgspec
import yaml
from yaml import (
    AliasEvent,
    MappingEndEvent,
    MappingStartEvent,
    ScalarEvent,
    SequenceEndEvent,
    SequenceStartEvent,
    StreamEndEvent,
)

from reconciler.api.yaml.limits import MAX_ALIAS_FACTOR, MAX_ALIAS_TEXT, MAX_DEPTH, MAX_FAULTS, MIB
from reconciler.api.yaml.scalars import BadScalar, plain_key, plain_value, tagged_key, tagged_value


@dataclass
class Fault(Exception):
    """Something wrong in a text. It never quotes a value. Lines and columns count from 0, within that text."""

    code: str
    message: str
    hint: str
    line: int = 0
    column: int = 0


def too_deep(line: int = 0, column: int = 0) -> Fault:
    message = f"values are nested more than {MAX_DEPTH} levels deep"
    return Fault("refused-over-limit", message, "flatten the document, or list the file under `ignore`", line, column)


class AliasBudget:
    """How much text the aliases of one file may still repeat."""

    def __init__(self, file_size: int):
        self.left = min(MAX_ALIAS_FACTOR * file_size, MAX_ALIAS_TEXT)


class _Anchored(NamedTuple):
    value: Any
    event: Any
    size: int
    height: int


class YamlReader:
    def __init__(self, text: str, budget: AliasBudget, first_line: int = 0):
        self._parser: Any = yaml.CBaseLoader(text)
        self._next: Any = self._parser.get_event
        self._budget = budget
        self._first_line = first_line
        self._anchors: dict[str | None, _Anchored | None] = {}
        self._deepest = 0
        # Told of each container, step, key event and value event.
        self._note: Callable[[Any, str | int, Any, Any], None] | None = None
        # What kubectl passes over in silence.
        self.remarks: list[Fault] = []

    def read(self) -> Any:
        """None if the text holds no value. Raises Fault, or PyYAML's errors."""
        self._next()
        if type(self._next()) is StreamEndEvent:
            return None
        value = self._value(self._next(), 0)
        end = self._next()
        try:
            finished = type(self._next()) is StreamEndEvent
        except yaml.MarkedYAMLError:
            if not end.explicit:
                raise
            finished = False
        if not finished and not end.explicit:
            message = "kubectl ignores everything after this `---`, since the line before it does not end with LF"
            raise _fault(end.start_mark, message, "save the file with LF or CRLF line ends")
        if not finished:
            raise _fault(end.start_mark, "kubectl ignores everything after this `...`", "separate documents with `---`")
        return value

    def _value(self, event: Any, depth: int) -> Any:
        kind = type(event)
        if kind is AliasEvent:
            return self._copy(self._aliased(event, depth).value)
        if event.anchor is not None:
            return self._anchored(event, depth)
        if kind is ScalarEvent:
            try:
                if event.tag:
                    return tagged_value(event.tag, event.value)
                return event.value if event.style else plain_value(event.value)
            except BadScalar as error:
                raise _fault(event.start_mark, str(error), "put it in quotes, without a tag, if it is text") from None
        if depth >= self._deepest:
            self._deepen(depth + 1, event)
        return self._mapping(depth + 1) if kind is MappingStartEvent else self._sequence(depth + 1)

    def _deepen(self, depth: int, event: Any) -> None:
        if depth > MAX_DEPTH:
            raise too_deep(event.start_mark.line, event.start_mark.column)
        self._deepest = max(self._deepest, depth)

    def _sequence(self, depth: int) -> list[Any]:
        items = []
        while type(event := self._next()) is not SequenceEndEvent:
            items.append(self._value(event, depth))
            if self._note:
                self._note(items, len(items) - 1, event, event)
        return items

    def _mapping(self, depth: int) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        # The mark of each key that this mapping itself has, not through a merge.
        written: dict[str | None, Any] = {}
        next_event, note = self._next, self._note
        while type(event := next_event()) is not MappingEndEvent:
            key = self._key(event, depth)
            if key in written:
                self._repeated(key, written[key], event.start_mark)
            written[key] = event.start_mark
            value_event = next_event()
            if key is None:
                self._merge(mapping, written, value_event, depth)
                continue
            mapping[key] = self._value(value_event, depth)
            if note:
                note(mapping, key, event, value_event)
        return mapping

    def _key(self, event: Any, depth: int) -> str | None:
        """None for the merge key, `<<`."""
        if type(event) is AliasEvent:
            event = self._aliased(event, depth).event
        elif event.anchor is not None:
            self._anchored(event, depth)
        if type(event) is not ScalarEvent:
            hint = "put a value that starts with `{` in quotes; if this is a template, render it first"
            raise _fault(event.start_mark, "a mapping or a list stands where a key belongs", hint)
        text: str = event.value
        try:
            if event.tag:
                return None if event.tag == "tag:yaml.org,2002:merge" else tagged_key(event.tag, text)
            return text if event.style else None if text == "<<" else plain_key(text)
        except BadScalar as error:
            raise _fault(event.start_mark, str(error), "put the key in quotes") from None

    def _repeated(self, key: str | None, first: Any, second: Any) -> None:
        if len(self.remarks) >= MAX_FAULTS and (key is None or self.remarks[-1].code == "duplicate-key"):
            return
        lines = f"on lines {self._line(first)} and {self._line(second)}"
        if key is None:
            message, hint = f"`<<` is written twice, {lines}, and the later one wins", "write `<<: [*first, *second]`"
            self.remarks.append(_fault(second, message, hint, "repeated-merge"))
        else:
            message = f"key {key!r} is written twice, {lines}, and kubectl silently drops the first"
            hint = "keep one; if these are two objects, put `---` between them"
            self.remarks.append(_fault(second, message, hint, "duplicate-key"))

    def _merge(self, mapping: dict[str, Any], written: dict[str | None, Any], event: Any, depth: int) -> None:
        value = self._value(event, depth)
        sources = value if type(event) is SequenceStartEvent else [value]
        if not all(isinstance(source, dict) for source in sources):
            raise _fault(written[None], "`<<` merges only a mapping or a list of mappings", "write `<<: *anchor`")
        before = {key: mapping[key] for source in sources for key in source if key in written}
        for source in reversed(sources):
            self._update(mapping, source)
        for key in (key for key, old in before.items() if mapping[key] != old):
            message = f"kubectl replaces {key!r} with the value from the `<<` on line {self._line(written[None])}"
            self.remarks.append(_fault(written[key], message, f"move `<<` above {key!r}", "merge-overrides-key"))

    def _update(self, mapping: dict[str, Any], source: dict[str, Any]) -> None:
        mapping.update(source)

    def _anchored(self, event: Any, depth: int) -> Any:
        name, event.anchor = event.anchor, None
        self._anchors[name] = None
        left, deepest, self._deepest = self._budget.left, self._deepest, depth
        value = self._value(event, depth)
        size = self._parser.peek_event().start_mark.index - event.start_mark.index + left - self._budget.left
        if self._anchors[name] is None:
            self._anchors[name] = _Anchored(value, event, size, self._deepest - depth)
        self._deepest = max(deepest, self._deepest)
        return value

    def _aliased(self, event: Any, depth: int) -> _Anchored:
        anchored = self._anchors.get(event.anchor)
        if anchored is None:
            cause = "stands inside its own anchor" if event.anchor in self._anchors else "has no anchor before it"
            hint = "define the anchor earlier in the same document, or quote a value that starts with `*`"
            raise _fault(event.start_mark, f"this alias {cause}", hint)
        self._budget.left -= anchored.size
        if self._budget.left < 0:
            limit = f"{MAX_ALIAS_FACTOR} times the file's size or {MAX_ALIAS_TEXT // MIB} MiB"
            raise _fault(
                event.start_mark, f"aliases expand to more than {limit}", "use fewer aliases", "refused-over-limit"
            )
        self._deepen(depth + anchored.height, event)
        return anchored

    def _copy(self, value: Any) -> Any:
        """So that a default or a patch applied to one use of an anchor leaves the others alone."""
        return msgspec.to_builtins(value)

    def _line(self, mark: Any) -> int:
        return int(self._first_line + mark.line + 1)


def _fault(mark: Any, message: str, hint: str, code: str = "refused-syntax") -> Fault:
    return Fault(code, message, hint, mark.line, mark.column)
