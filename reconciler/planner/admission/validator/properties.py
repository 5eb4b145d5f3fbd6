"""Property selectors and sorters in a placement's affinity."""

from collections.abc import Iterator
from decimal import Decimal
from itertools import product

from reconciler.api.names import RESOURCE_PROPERTY_PREFIX
from reconciler.api.policy import PropertySelector, PropertySorter
from reconciler.api.quantities import parse_quantity
from reconciler.api.selectors import is_dns_subdomain, is_label_key, is_label_name
from reconciler.api.versions import HubRules
from reconciler.model.findings import FieldPath
from reconciler.model.words import nearest
from reconciler.planner.admission.field_errors import Fault, either, quoted
from reconciler.planner.admission.metadata import LABEL_KEY_RULE

_OPERATORS = ("Gt", "Ge", "Lt", "Le", "Eq", "Ne")


def property_selector_faults(selector: PropertySelector, parent: FieldPath, rules: HubRules) -> Iterator[Fault]:
    limits: dict[str, dict[str, list[Decimal]]] = {}
    for index, each in enumerate(selector.match_expressions):
        path, name = (*parent, "matchExpressions", index), quoted(each.name)
        yield from _name_faults(each.name, path, rules)
        if each.operator not in _OPERATORS:
            if rules.property_logic_is_checked:
                near = nearest(each.operator, _OPERATORS)
                message, hint = f"{quoted(each.operator)} is no operator", f"use {near or either(_OPERATORS)}"
                yield Fault("refused-property", (*path, "operator"), message, hint)
        elif len(each.values) != 1:
            yield Fault("refused-property", (*path, "values"), f"{name} needs exactly one value", "give one quantity")
        for position, value in enumerate(each.values):
            if (quantity := parse_quantity(value)) is None:
                message, hint = f"{quoted(value)} is no quantity", 'write it as in "4", 500m or 8Gi'
                yield Fault("refused-property", (*path, "values", position), message, hint)
            else:
                limits.setdefault(each.name, {}).setdefault(each.operator, []).append(quantity.exact)
    for name, by_operator in limits.items():
        if rules.property_logic_is_checked and _contradict(by_operator):
            message = f"no value of {quoted(name)} meets all of its expressions"
            hint = "correct the limits; alternatives go in separate terms"
            yield Fault("refused-property", (*parent, "matchExpressions"), message, hint)


def _contradict(values: dict[str, list[Decimal]]) -> bool:
    """As far as the hub looks: it misses `Ge 1, Le 1, Ne 1`."""
    if set(values.get("Eq", ())) & set(values.get("Ne", ())):
        return True
    for lower, upper in product(("Gt", "Ge", "Eq"), ("Lt", "Le", "Eq")):
        if lower in values and upper in values:
            least, most = max(values[lower]), min(values[upper])
            if least > most or (least == most and (lower == "Gt" or upper == "Lt")):
                return True
    return False


def property_sorter_faults(sorter: PropertySorter, path: FieldPath, rules: HubRules) -> Iterator[Fault]:
    yield from _name_faults(sorter.name, path, rules)
    if sorter.sort_order not in ("Ascending", "Descending"):
        message = f"{quoted(sorter.sort_order)} is no sort order"
        yield Fault("refused-property", (*path, "sortOrder"), message, "use Ascending or Descending")


def _name_faults(name: str, parent: FieldPath, rules: HubRules) -> Iterator[Fault]:
    first, *rest = name.split("/")
    hint = LABEL_KEY_RULE
    if name.startswith(RESOURCE_PROPERTY_PREFIX):
        valid = is_label_key(name) and rest[0].startswith(("total-", "allocatable-", "available-"))
        hint = f"after {RESOURCE_PROPERTY_PREFIX} write total-, allocatable- or available-, and a resource such as cpu"
    elif rest and rules.property_names_have_segments:
        valid = (is_dns_subdomain(first) or is_label_name(first)) and all(map(is_label_name, rest))
    else:
        valid = is_label_key(name)
    if not valid:
        yield Fault("refused-property", (*parent, "name"), f"{quoted(name)} is no property name", hint)
