"""A placement's scheduling policy."""

from collections.abc import Iterator
from decimal import Decimal
from itertools import product

from reconciler.api.names import RESOURCE_PROPERTY_PREFIX
from reconciler.api.policy import (
    PICK_ALL,
    PICK_FIXED,
    PICK_N,
    PREFERRED_TERMS,
    REQUIRED_TERMS,
    Policy,
    PropertySelector,
    PropertySorter,
    Toleration,
)
from reconciler.api.quantities import parse_quantity
from reconciler.api.selectors import is_dns_subdomain, is_label_key, is_label_name, is_label_value
from reconciler.api.versions import HubRules
from reconciler.model.findings import FieldPath
from reconciler.model.words import nearest
from reconciler.planner.admission.field_errors import FieldError, either, quoted, repeats
from reconciler.planner.admission.metadata import LABEL_KEY_RULE, LABEL_VALUE_RULE
from reconciler.planner.admission.validator.request import validate_label_selector

POLICY = ("spec", "policy")
_OPERATORS = ("Gt", "Ge", "Lt", "Le", "Eq", "Ne")


def toleration_identity(toleration: Toleration) -> tuple[str, ...]:
    return toleration.key or "", toleration.operator or "Equal", toleration.value or "", toleration.effect or ""


def validate_policy_fields(policy: Policy, *, empty_counts: bool) -> Iterator[FieldError]:
    """The errors that both the webhook and the newest schema find. To the schema, `[]` counts as set."""
    type_ = policy.placement_type or PICK_ALL
    for field, value, types in (
        ("clusterNames", policy.cluster_names, (PICK_FIXED,)),
        ("numberOfClusters", policy.number_of_clusters, (PICK_N,)),
        ("topologySpreadConstraints", policy.topology_spread_constraints, (PICK_N,)),
        ("affinity", policy.affinity, (PICK_ALL, PICK_N)),
        ("tolerations", policy.tolerations, (PICK_ALL, PICK_N)),
    ):
        if value is not None and type_ not in types and (value != () or empty_counts or field == "tolerations"):
            hint = f"remove {field}, or use placementType {either(types)}"
            yield FieldError("refused-policy", (*POLICY, field), f"a {type_} policy cannot have {field}", hint)
    if type_ == PICK_N and policy.number_of_clusters is None:
        message = "a PickN policy needs numberOfClusters"
        yield FieldError("refused-policy", (*POLICY, "numberOfClusters"), message, "add the number of clusters to pick")
    for index, toleration in enumerate(policy.tolerations or ()):
        path = (*POLICY, "tolerations", index)
        if toleration.operator == "Exists" and toleration.value:
            message = "a toleration with operator Exists cannot have a value"
            yield FieldError("refused-toleration", (*path, "value"), message, "remove the value, or use operator Equal")
        elif toleration.operator == "Equal" and not toleration.key:
            hint = "add the taint's key, or use operator Exists to tolerate every taint"
            yield FieldError("refused-toleration", (*path, "key"), "a toleration with operator Equal needs a key", hint)


def validate_placement_policy(policy: Policy, rules: HubRules) -> Iterator[FieldError]:
    if policy.type == PICK_FIXED:
        yield from _validate_cluster_names(policy.cluster_names or (), rules)
        return
    yield from _validate_cluster_affinity(policy, rules)
    if policy.tolerations:
        yield from _validate_tolerations(policy.tolerations)
    for index, constraint in enumerate(policy.topology_spread_constraints or ()):
        if constraint.when_unsatisfiable not in (None, "", "DoNotSchedule", "ScheduleAnyway"):
            path = (*POLICY, "topologySpreadConstraints", index, "whenUnsatisfiable")
            message = f"whenUnsatisfiable cannot be {quoted(constraint.when_unsatisfiable or '')}"
            yield FieldError("refused-policy", path, message, "use DoNotSchedule or ScheduleAnyway")


def _validate_cluster_names(names: tuple[str, ...], rules: HubRules) -> Iterator[FieldError]:
    path = (*POLICY, "clusterNames")
    if not names and not rules.pick_fixed_may_be_empty:
        yield FieldError("refused-policy", path, "a PickFixed policy needs clusterNames", "list at least one cluster")
    for index, name in enumerate(names):
        if len(name) > 63 or not is_dns_subdomain(name):
            hint = "use a MemberCluster's name: at most 63 lower-case letters, digits, '-' or '.'"
            yield FieldError("refused-policy", (*path, index), f"{quoted(name)} cannot be a cluster's name", hint)
    for index, _ in repeats(names):
        hint = "remove one"
        yield FieldError("refused-policy", (*path, index), f"cluster {quoted(names[index])} is listed twice", hint)


def _validate_cluster_affinity(policy: Policy, rules: HubRules) -> Iterator[FieldError]:
    for index, term in enumerate(policy.required_terms):
        path: FieldPath = (*REQUIRED_TERMS, index)
        yield from validate_label_selector(term.label_selector, path)
        if term.property_selector:
            yield from _validate_property_selector(term.property_selector, (*path, "propertySelector"), rules)
        if term.property_sorter:
            message, hint = "a required term cannot have a propertySorter", "move it to a preferred term"
            yield FieldError("refused-policy", (*path, "propertySorter"), message, hint)
    if policy.preferences and policy.placement_type == PICK_ALL:
        hint = "remove them, or use placementType PickN"
        yield FieldError("refused-policy", PREFERRED_TERMS, "a PickAll policy cannot have preferred terms", hint)
    for index, preferred in enumerate(policy.preferences):
        path, term = (*PREFERRED_TERMS, index, "preference"), preferred.preference
        yield from validate_label_selector(term.label_selector, path)
        if term.property_sorter:
            yield from _validate_property_sorter(term.property_sorter, (*path, "propertySorter"), rules)
        if term.property_selector:
            message, hint = "a preferred term cannot have a propertySelector", "move it to a required term"
            yield FieldError("refused-policy", (*path, "propertySelector"), message, hint)


def _validate_tolerations(tolerations: tuple[Toleration, ...]) -> Iterator[FieldError]:
    path = (*POLICY, "tolerations")
    for index, toleration in enumerate(tolerations):
        if toleration.key and not is_label_key(toleration.key):
            message = f"{quoted(toleration.key)} is no taint key"
            yield FieldError("refused-toleration", (*path, index, "key"), message, LABEL_KEY_RULE)
        if toleration.operator == "Equal" and toleration.value and not is_label_value(toleration.value):
            message = f"{quoted(toleration.value)} is no taint value"
            yield FieldError("refused-toleration", (*path, index, "value"), message, LABEL_VALUE_RULE)
    for index, _ in repeats(map(toleration_identity, tolerations)):
        message = f"toleration {quoted(tolerations[index].key or '')} is listed twice"
        yield FieldError("refused-toleration", (*path, index), message, "remove one")


def _validate_property_selector(selector: PropertySelector, parent: FieldPath, rules: HubRules) -> Iterator[FieldError]:
    limits: dict[str, dict[str, list[Decimal]]] = {}
    for index, expression in enumerate(selector.match_expressions):
        path, name = (*parent, "matchExpressions", index), quoted(expression.name)
        yield from _validate_property_name(expression.name, path, rules)
        if expression.operator not in _OPERATORS:
            if rules.property_logic_is_checked:
                near = nearest(expression.operator, _OPERATORS)
                message, hint = f"{quoted(expression.operator)} is no operator", f"use {near or either(_OPERATORS)}"
                yield FieldError("refused-property", (*path, "operator"), message, hint)
        elif len(expression.values) != 1:
            hint = "give one quantity"
            yield FieldError("refused-property", (*path, "values"), f"{name} needs exactly one value", hint)
        for position, value in enumerate(expression.values):
            if (quantity := parse_quantity(value)) is None:
                message, hint = f"{quoted(value)} is no quantity", 'write it as in "4", 500m or 8Gi'
                yield FieldError("refused-property", (*path, "values", position), message, hint)
            else:
                limits.setdefault(expression.name, {}).setdefault(expression.operator, []).append(quantity.exact)
    for name, by_operator in limits.items():
        if rules.property_logic_is_checked and _contradict(by_operator):
            message = f"no value of {quoted(name)} meets all of its expressions"
            hint = "correct the limits; alternatives go in separate terms"
            yield FieldError("refused-property", (*parent, "matchExpressions"), message, hint)


def _contradict(values: dict[str, list[Decimal]]) -> bool:
    """Whether `validateRequirementsConsistency` finds that no value fits. It misses `Ge 1, Le 1, Ne 1`."""
    if set(values.get("Eq", ())) & set(values.get("Ne", ())):
        return True
    for lower, upper in product(("Gt", "Ge", "Eq"), ("Lt", "Le", "Eq")):
        if lower in values and upper in values:
            least, most = max(values[lower]), min(values[upper])
            if least > most or (least == most and (lower == "Gt" or upper == "Lt")):
                return True
    return False


def _validate_property_sorter(sorter: PropertySorter, path: FieldPath, rules: HubRules) -> Iterator[FieldError]:
    yield from _validate_property_name(sorter.name, path, rules)
    if sorter.sort_order not in ("Ascending", "Descending"):
        message = f"{quoted(sorter.sort_order)} is no sort order"
        yield FieldError("refused-property", (*path, "sortOrder"), message, "use Ascending or Descending")


def _validate_property_name(name: str, parent: FieldPath, rules: HubRules) -> Iterator[FieldError]:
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
        yield FieldError("refused-property", (*parent, "name"), f"{quoted(name)} is no property name", hint)
