"""Flux's dialect of shell variables. It differs from bash: `${A-b}` is an error, and `${A:+b}` gives a default."""

import re
from collections.abc import Callable
from fnmatch import fnmatchcase

_START = re.compile(r"\$[${]")
_HEAD = re.compile(r"(#?)(\w+)(:[=?+-]|=|:|[,^]{1,2}|/[/#%]?|##?|%%?|)")
_TEXT = {stops: re.compile(rf"(?:(?!\$\{{)[^{stops}])+") for stops in ("}", ":}")}
_ESCAPED = {stop: re.compile(rf"(?:\$\$|\\[/\\]|(?!\$\{{)[^{stop}])+") for stop in "/}"}
_ESCAPE = re.compile(r"\$(\$)|\\([/\\])")
_DEFAULTS = (":=", ":-", ":?", ":+", "=")
_CASES: dict[str, Callable[[str], str]] = {
    ",": lambda value: value[:1].lower() + value[1:],
    ",,": str.lower,
    "^": lambda value: value[:1].upper() + value[1:],
    "^^": str.upper,
}
_DEEPEST = 50

# From a variable's name, and whether it has a default, to its value. None if that cannot be known.
Lookup = Callable[[str, bool], str | None]


class BadSubstitution(Exception):
    """`text` starts at the expression that is at fault."""

    def __init__(self, text: str):
        super().__init__(text)
        self.text = text


def substitute(text: str, lookup: Lookup) -> str:
    """The text with its variables filled in. An expression whose value cannot be known stays as it is."""
    parts, position = [], 0
    while found := _START.search(text, position):
        parts.append(text[position : found.start()])
        if found[0] == "$$":
            value, position = "$", found.end()
        else:
            reader = _Expression(text, found.start(), lookup)
            known = reader.value(0)
            value, position = text[found.start() : reader.position] if known is None else known, reader.position
        parts.append(value)
    return "".join((*parts, text[position:]))


class _Expression:
    def __init__(self, text: str, start: int, lookup: Lookup):
        self._text, self._start, self.position, self._lookup = text, start, start, lookup

    def value(self, depth: int) -> str | None:
        self.position += len("${")
        length, name, operator = self._take(_HEAD).groups()
        if depth > _DEEPEST or (length and operator):
            raise BadSubstitution(self._text[self._start :])
        arguments = self._arguments(operator, depth + 1)
        self._take(re.compile("}"))
        value = self._lookup(name, operator in _DEFAULTS)
        if value and operator in _DEFAULTS:
            return value
        if value is None or None in arguments:
            return None
        return str(len(value.encode())) if length else _apply(operator, value, list(map(str, arguments)))

    def _arguments(self, operator: str, depth: int) -> list[str | None]:
        arguments = []
        if operator in _DEFAULTS:
            while not self._is_at("}"):
                arguments.append(self._argument(_TEXT["}"], depth))
        elif operator == ":":
            arguments.append(self._argument(_TEXT[":}"], depth))
            if not self._is_at("}"):
                self._take(re.compile(":+"))
                arguments.append(self._argument(_TEXT["}"], depth))
        elif operator.startswith("/"):
            arguments.append(self._argument(_ESCAPED["/"], depth))
            self._take(re.compile("/+"))
            if not self._is_at("}"):
                arguments.append(self._argument(_ESCAPED["}"], depth))
        elif operator.startswith(("#", "%")):
            arguments.append(self._argument(_TEXT["}"], depth))
        return arguments

    def _argument(self, pattern: re.Pattern[str], depth: int) -> str | None:
        if self._is_at("${"):
            return self.value(depth)
        text = self._take(pattern)[0]
        return _ESCAPE.sub(r"\1\2", text) if pattern in _ESCAPED.values() else text

    def _is_at(self, text: str) -> bool:
        return self._text.startswith(text, self.position)

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str]:
        if not (found := pattern.match(self._text, self.position)):
            raise BadSubstitution(self._text[self._start :])
        self.position = found.end()
        return found


def _apply(operator: str, value: str, arguments: list[str]) -> str:
    if operator in _CASES:
        return _CASES[operator](value)
    if operator == ":":
        return _slice(value, arguments)
    if operator.startswith("/"):
        return _replace(operator, value, *arguments)
    if operator.startswith("#"):
        return _trim(value, arguments[0], is_longest=operator == "##")
    if operator.startswith("%"):
        return _trim(value[::-1], arguments[0][::-1], is_longest=operator == "%%")[::-1]
    return value or "".join(arguments)


def _slice(value: str, arguments: list[str]) -> str:
    if not all(re.fullmatch(r"[-+]?[0-9]{1,18}", argument) for argument in arguments):
        return value
    start, *length = map(int, arguments)
    rest = value.encode()[start:]
    return (rest[: max(length[0], 0)] if length else rest).decode(errors="replace")


def _replace(operator: str, value: str, old: str, new: str | None = None) -> str:
    if operator == "/#":
        return new + value.removeprefix(old) if new is not None and value.startswith(old) else value
    if operator == "/%":
        return value.removesuffix(old) + new if new is not None and value.endswith(old) else value
    return value.replace(old, new or "", 1 if operator == "/" else -1)


def _trim(value: str, pattern: str, *, is_longest: bool) -> str:
    ends = range(len(value), 0, -1) if is_longest else range(1, len(value) + 1)
    pattern = re.sub(r"\\(.)", r"[\1]", pattern.replace("[^", "[!"))
    return next((value[end:] for end in ends if fnmatchcase(value[:end], pattern)), value)
