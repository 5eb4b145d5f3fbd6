"""Rules that several types share."""

from collections.abc import Iterable, Iterator
from decimal import Decimal
from typing import Any

import msgspec

from reconciler.api.meta import Json
from reconciler.api.quantities import parse_quantity
from reconciler.api.selectors import LabelSelector, is_label_key, is_label_value
from reconciler.model.findings import FieldPath
from reconciler.planner.admission.field_errors import either, repeats
from reconciler.planner.admission.metadata import LABEL_KEY_RULE, LABEL_VALUE_RULE
from reconciler.planner.apiserver.structure import Violation


def amount(value: Any) -> Decimal | None:
    """None for what is no quantity."""
    quantity = parse_quantity(str(value).strip())
    return quantity.exact if quantity else None


def unique(entries: Iterable[tuple[FieldPath, Json]], field: str) -> Iterator[Violation]:
    named = [(path, entry[field]) for path, entry in entries if entry.get(field)]
    for index, _ in repeats(value for _, value in named):
        yield Violation((*named[index][0], field), "is used twice", f"give each its own {field}")


def entries(parent: Json, *lists: str) -> list[tuple[FieldPath, Json]]:
    """The entries of these lists, each with its path."""
    return [((name, index), entry) for name in lists for index, entry in enumerate(parent.get(name, ()))]


def at_most_one(value: Json, fields: Iterable[str]) -> Iterator[Violation]:
    present = [name for name in fields if name in value]
    if len(present) > 1:
        yield Violation((present[1],), f"cannot be set beside {present[0]}", "keep one of the two")


def exactly_one(value: Json, *fields: str) -> Iterator[Violation]:
    yield from at_most_one(value, fields)
    if value.keys().isdisjoint(fields):
        yield Violation((), f"needs {either(fields)}", "add one")


def labels(parent: Json, field: str) -> Iterator[Violation]:
    for key, value in parent.get(field, {}).items():
        if not is_label_key(key):
            yield Violation((field, key), "is no label key", LABEL_KEY_RULE)
        elif not is_label_value(value):
            yield Violation((field, key), "is no label value", LABEL_VALUE_RULE)


def object_meta(metadata: Json) -> Iterator[Violation]:
    yield from labels(metadata, "labels")
    for key in metadata.get("annotations", ()):
        if not is_label_key(key.lower()):
            yield Violation(("annotations", key), "is no annotation key", LABEL_KEY_RULE)


def label_selector(selector: Json) -> Iterator[Violation]:
    for path, why in msgspec.convert(selector, LabelSelector).faults():
        yield Violation(path, f"is not valid: {why}", "correct the selector")
