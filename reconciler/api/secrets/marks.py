"""The mask, and how to tell one."""

import json
import re
from typing import Any

MASK = "(masked)"

# A variable's label may be missing on a cluster, which fails the patch: that must show in a masked export too.
_LABEL_VARIABLE = re.compile(r"\$\{MEMBER-CLUSTER-LABEL-KEY-(?:[\w./-]{0,320}+\}|(?![^}]{0,4000}\}))")
_WHOLE_MASK = re.compile(r"\(masked\)(?:[\w.-]|\$\{[\w./-]*+\}?)*+")
_STAND_IN = re.compile(r"\(hidden \d+\)")


def stand_in(masked: str, number: int) -> str:
    """A text for a value of which only this is known: that it differs from those with other numbers."""
    return masked.replace(MASK, f"(hidden {number})")


def is_stand_in(value: Any) -> bool:
    return isinstance(value, str) and _STAND_IN.search(value) is not None


def without_stand_ins(text: str) -> str:
    return _STAND_IN.sub(MASK, text) if "(hidden " in text else text


def mask_of(value: Any) -> str:
    """The mask that replaces a value, followed by the value's label variables."""
    return MASK + "".join(_LABEL_VARIABLE.findall(str(value)))


def is_masked(value: Any) -> bool:
    """Whether the whole value is masked. Label variables, or the labels that replaced them, may follow the mask."""
    return isinstance(value, str) and value.startswith(MASK) and _WHOLE_MASK.fullmatch(value) is not None


def holds_mask(value: Any) -> bool:
    """Whether anything in a JSON value is masked, also a part of a text."""
    return MASK in (value if isinstance(value, str) else json.dumps(value, default=str))


def is_secret(kind: Any) -> bool:
    """Whether the kind is Secret, also mistyped: the hub would refuse it, but the value is as secret."""
    return isinstance(kind, str) and kind.lower() == "secret"
