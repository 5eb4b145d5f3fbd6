"""The forms that a text or number must have, by a schema's `format`, and the placeholders that are exempt."""

import re
from collections.abc import Callable
from functools import cache
from ipaddress import ip_address, ip_network
from typing import Any, NamedTuple

from reconciler.api.quantities import parse_quantity
from reconciler.api.secrets.marks import MASK, is_stand_in
from reconciler.api.selectors import is_dns_label, is_dns_subdomain, is_label_key, is_label_value
from reconciler.planner.admission.metadata import DNS_LABEL_RULE, LABEL_KEY_RULE, LABEL_VALUE_RULE, SUBDOMAIN_RULE
from reconciler.planner.admission.workloads import DATA_KEY, is_base64

_PORT_NAME = re.compile(r"(?=.{1,15}\Z)(?=.*[a-z])[a-z0-9]+(-[a-z0-9]+)*")
_TIME = re.compile(r"\d{4}-\d\d-\d\d[Tt]\d\d:\d\d:\d\d(\.\d+)?([Zz]|[+-]\d\d:\d\d)")
_CRON_WORD = re.compile(r"@(yearly|annually|monthly|weekly|daily|midnight|hourly|every ([\d.]+[a-zµ]+)+)")
_CRON_RANGE = re.compile(r"(?:[*?]|(\w{1,9})(?:-(\w{1,9}))?)(?:/0*[1-9]\d*)?", re.ASCII)
_MONTHS, _DAYS = "jan feb mar apr may jun jul aug sep oct nov dec", "sun mon tue wed thu fri sat"
_CRON_FIELDS = ((0, 59, ""), (0, 23, ""), (1, 31, ""), (1, 12, _MONTHS), (0, 6, _DAYS))
# Rust reads these as operators, and Go as plain characters.
_OTHER_DIALECT = re.compile(r"&&|--|~~|\\[<>]")
# An applier's variable, SOPS's cipher text, and an Argo CD plugin's `<path:...>`. KubeFleet's own variables are filled
# in only in patches.
_FILLED_IN_LATER = re.compile(r"\$\{(?!MEMBER-CLUSTER-)[^${}]+\}|\AENC\[|\A<[^<>\n]+>\Z")


class Format(NamedTuple):
    # Follows "is no".
    noun: str
    hint: str
    accepts: Callable[[Any], object]


def _parses(parse: Callable[[str], object]) -> Callable[[str], bool]:
    def accepts(text: str) -> bool:
        try:
            parse(text)
        except ValueError:
            return False
        return True

    return accepts


def _is_port(value: int | str) -> object:
    return _PORT_NAME.fullmatch(value) if isinstance(value, str) else 0 < value < 2**16


def _is_count_or_percent(value: int | str) -> object:
    return re.fullmatch(r"[0-9]+%", value) if isinstance(value, str) else 0 <= value < 2**31


def _is_schedule(text: str) -> bool:
    """Whether robfig/cron reads the text."""
    if text.startswith(("TZ=", "CRON_TZ=")):
        # Refused on creation, but older objects keep theirs.
        text = text.partition(" ")[2]
    if text.startswith("@"):
        return _CRON_WORD.fullmatch(text) is not None
    fields = text.lower().split()
    return len(fields) == len(_CRON_FIELDS) and all(
        _is_cron_range(part, *limits)
        for field, limits in zip(fields, _CRON_FIELDS, strict=True)
        for part in filter(None, field.split(","))
    )


def _is_cron_range(text: str, lowest: int, highest: int, names: str) -> bool:
    if not (match := _CRON_RANGE.fullmatch(text)):
        return False
    numbers = {name: number for number, name in enumerate(names.split(), lowest)}
    ends = [int(end) if end.isdigit() else numbers.get(end, -1) for end in match.groups() if end]
    return sorted(ends) == ends and all(lowest <= end <= highest for end in ends)


def _is_relative(path: str) -> bool:
    return not path.startswith("/") and ".." not in path.split("/")


is_ip = _parses(ip_address)
_PORT_NAME_RULE = "at most 15 lower-case letters, digits or single '-', with a letter among them"

# Those that a CustomResourceDefinition may name too.
OPENAPI_FORMATS = {
    "byte": Format("base64", "encode it", lambda value: not isinstance(value, str) or is_base64(value)),
    "date-time": Format("time", "write it as 2026-01-02T03:04:05Z", lambda value: _TIME.fullmatch(str(value))),
}
FORMATS = OPENAPI_FORMATS | {
    "int32": Format("32-bit number", "use a smaller one", lambda value: -(2**31) <= value < 2**31),
    "int64": Format("64-bit number", "use a smaller one", lambda value: -(2**63) <= value < 2**63),
    "quantity": Format(
        "quantity", "write it as 500m, 2 or 128Mi; MB and mb are no units", lambda v: parse_quantity(str(v).strip())
    ),
    "dns-label": Format("valid name", DNS_LABEL_RULE, is_dns_label),
    "subdomain": Format("valid name", SUBDOMAIN_RULE, is_dns_subdomain),
    "host": Format(
        "host name",
        "write a lower-case DNS name, without scheme, port or path; it may start with `*.`",
        lambda text: is_dns_subdomain(text.removeprefix("*.")),
    ),
    "label-key": Format("label key", LABEL_KEY_RULE, is_label_key),
    "label-value": Format("label value", LABEL_VALUE_RULE, is_label_value),
    "data-key": Format("valid key", "use letters, digits, '-', '_' and '.'", DATA_KEY.fullmatch),
    "env-name": Format("variable name", "use printable ASCII without '='", re.compile(r"[ -<>-~]+").fullmatch),
    "port-name": Format("port name", f"use {_PORT_NAME_RULE}", _is_port),
    "port": Format("port", f"use a number from 1 to 65535, without quotes, or {_PORT_NAME_RULE}", _is_port),
    "target-port": Format(
        "port", f"use a number up to 65535, without quotes, or {_PORT_NAME_RULE}", lambda v: v == 0 or _is_port(v)
    ),
    "count-or-percent": Format("count or percentage", "write it as 2, without quotes, or 25%", _is_count_or_percent),
    "schedule": Format("cron schedule", 'write five fields, such as "0 3 * * MON", or @daily', _is_schedule),
    "ip": Format("IP address", "write it as 10.0.0.1", is_ip),
    "cluster-ip": Format("IP address", "write it as 10.0.0.1, or None", lambda text: text == "None" or is_ip(text)),
    "cidr": Format(
        "address range",
        "write it as 10.0.0.0/16",
        _parses(lambda text: (text.index("/"), ip_network(text.strip(), strict=False))),
    ),
    "relative-path": Format("relative path", "write it without a leading '/' and without '..'", _is_relative),
}


@cache
def matcher(pattern: str) -> Callable[[str], bool]:
    """A test for a CRD's `pattern`, which passes all if we cannot read that as Go does.

    Python's `re` would let a pattern in a pull request run for ever. This engine, like Go's, takes linear time.
    """
    from pydantic_core import SchemaError, SchemaValidator, core_schema

    try:
        schema = core_schema.str_schema(pattern="" if _OTHER_DIALECT.search(pattern) else pattern)
        return SchemaValidator(schema).isinstance_python
    except (SchemaError, UnicodeError):
        return lambda _text: True


def is_filled_in_later(value: Any) -> bool:
    return isinstance(value, str) and _FILLED_IN_LATER.search(value) is not None


def holds_placeholder(value: Any) -> bool:
    """Whether anything in a JSON value is masked, or is for the applier to fill in."""
    if isinstance(value, str):
        return MASK in value or is_filled_in_later(value) or is_stand_in(value)
    if isinstance(value, dict):
        value = [*value, *value.values()]
    return isinstance(value, list) and any(map(holds_placeholder, value))
