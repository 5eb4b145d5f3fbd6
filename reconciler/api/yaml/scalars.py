"""The value of a YAML scalar after kubectl has turned it into JSON. PyYAML's own rules differ in many places."""

import base64
import math
import re
import struct
from decimal import Decimal
from functools import lru_cache

Scalar = str | int | float | bool | None

_WORDS: dict[str, Scalar] = {
    spelling: value
    for value, words in (
        (True, ("y", "yes", "true", "on")),
        (False, ("n", "no", "false", "off")),
        (None, ("", "~", "null")),
        (math.inf, (".inf", "+.inf")),
        (-math.inf, ("-.inf",)),
        (math.nan, (".nan",)),
    )
    for word in words
    for spelling in (word, word.upper(), word.title().replace(".Nan", ".NaN"))
}
_INTEGER = re.compile(r"([-+]?)(?:0[bB]([01]+)|0[oO]?([0-7]+)|(0|[1-9][0-9]{0,19})|0[xX]([0-9a-fA-F]+))")
_FLOAT = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?")
_FRACTION = re.compile(r"\.[0-9]+(_[0-9]+)*([eE][-+]?[0-9]+(_[0-9]+)*)?")
_STANDARD = "tag:yaml.org,2002:"
_TAGGED_TYPES = {"null": (type(None),), "bool": (bool,), "int": (int,), "float": (int, float)}
_INT64 = 2**63


class BadScalar(ValueError):
    """The message never quotes the scalar, which could be a Secret's value."""


@lru_cache(maxsize=4096)
def plain_value(text: str) -> Scalar:
    """An unquoted scalar without a tag."""
    value = _resolved(text)
    return json_number(value) if type(value) in (int, float) else value  # type: ignore[arg-type]


@lru_cache(maxsize=4096)
def plain_key(text: str) -> str:
    """JSON's keys are text, so `on` becomes "true" and `0x10` becomes "16"."""
    value = _resolved(text)
    if value is None or (isinstance(value, int) and value >= _INT64):
        raise BadScalar("this key is null or too large a number, and cannot become a JSON key")
    if isinstance(value, float):
        return _float_key(value)
    return value if isinstance(value, str) else str(value).lower()


def tagged_value(tag: str, text: str) -> Scalar:
    name = tag.removeprefix(_STANDARD) if tag.startswith(_STANDARD) else ""
    if name == "binary":
        try:
            return base64.b64decode(text.replace("\n", ""), validate=True).decode(errors="replace")
        except ValueError:
            raise BadScalar("this !!binary value is not base64") from None
    if name not in _TAGGED_TYPES:
        return text
    if type(_resolved(text)) not in _TAGGED_TYPES[name]:
        raise BadScalar(f"this value is no !!{name}")
    return plain_value(text)


def tagged_key(tag: str, text: str) -> str:
    value = tagged_value(tag, text)
    return value if isinstance(value, str) else plain_key(text)


def json_number(value: int | float) -> int | float:
    """As it arrives at the hub: `1.0` is sent as 1, and a whole number past 64 bits as a float."""
    if isinstance(value, float) and not math.isfinite(value):
        raise BadScalar("JSON has no number for infinity or NaN")
    digits = Decimal(repr(value))
    return int(digits) if -_INT64 <= digits < _INT64 and digits == int(digits) else float(value)


def _resolved(text: str) -> Scalar:
    if text in _WORDS:
        return _WORDS[text]
    if text[0] not in "+-.0123456789":
        return text
    digits = text.replace("_", "")
    if integer := _INTEGER.fullmatch(digits):
        group = integer.lastindex or 0
        value = int(integer[1] + integer[group], (2, 8, 10, 16)[group - 2])
        if -_INT64 <= value < (_INT64 if integer[1] else 2 * _INT64):
            return value
    is_float = _FRACTION.fullmatch(text) if text[0] == "." else _FLOAT.fullmatch(digits)
    return float(digits) if is_float and math.isfinite(float(digits)) else text


def _float_key(value: float) -> str:
    """Go's shortest form of the nearest 32-bit float."""
    single = _single(value)
    if not math.isfinite(single):
        return ".nan" if math.isnan(single) else ".inf" if single > 0 else "-.inf"
    shortest = next(text for places in range(9) if _single(float(text := f"{single:.{places}e}")) == single)
    return f"{Decimal(shortest):f}" if -4 <= int(shortest.partition("e")[2]) < 6 else shortest


def _single(value: float) -> float:
    try:
        return float(struct.unpack("<f", struct.pack("<f", value))[0])
    except OverflowError:
        return math.copysign(math.inf, value)
