"""A placement's scheduling policy."""

from collections.abc import Iterator

from reconciler.api.policy import PICK_ALL, PICK_FIXED, PICK_N, Policy, Toleration
from reconciler.api.selectors import is_dns_subdomain, is_label_key, is_label_value
from reconciler.api.versions import HubRules
from reconciler.model.findings import FieldPath
from reconciler.planner.admission.field_errors import Fault, either, quoted, repeats
from reconciler.planner.admission.metadata import LABEL_KEY_RULE, LABEL_VALUE_RULE
from reconciler.planner.admission.validator.properties import property_selector_faults, property_sorter_faults
from reconciler.planner.admission.validator.request import selector_faults

POLICY = ("spec", "policy")
_REQUIRED = (*POLICY, "affinity", "clusterAffinity", "requiredDuringSchedulingIgnoredDuringExecution")
_PREFERRED = (*POLICY, "affinity", "clusterAffinity", "preferredDuringSchedulingIgnoredDuringExecution")


def toleration_identity(toleration: Toleration) -> tuple[str, ...]:
    return toleration.key or "", toleration.operator or "Equal", toleration.value or "", toleration.effect or ""


def shared_policy_faults(policy: Policy, *, empty_counts: bool) -> Iterator[Fault]:
    """The rules that the webhook has always had and the newest schema has too. To the schema, `[]` counts as set."""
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
            yield Fault("refused-policy", (*POLICY, field), f"a {type_} policy cannot have {field}", hint)
    if type_ == PICK_N and policy.number_of_clusters is None:
        message = "a PickN policy needs numberOfClusters"
        yield Fault("refused-policy", (*POLICY, "numberOfClusters"), message, "add the number of clusters to pick")
    for index, each in enumerate(policy.tolerations or ()):
        path = (*POLICY, "tolerations", index)
        if each.operator == "Exists" and each.value:
            message = "a toleration with operator Exists cannot have a value"
            yield Fault("refused-toleration", (*path, "value"), message, "remove the value, or use operator Equal")
        elif each.operator == "Equal" and not each.key:
            hint = "add the taint's key, or use operator Exists to tolerate every taint"
            yield Fault("refused-toleration", (*path, "key"), "a toleration with operator Equal needs a key", hint)


def webhook_policy_faults(policy: Policy, rules: HubRules) -> Iterator[Fault]:
    if policy.type == PICK_FIXED:
        yield from _cluster_name_faults(policy.cluster_names or (), rules)
        return
    yield from _affinity_faults(policy, rules)
    if policy.tolerations:
        yield from _toleration_faults(policy.tolerations)
    for index, each in enumerate(policy.topology_spread_constraints or ()):
        if each.when_unsatisfiable not in (None, "", "DoNotSchedule", "ScheduleAnyway"):
            path = (*POLICY, "topologySpreadConstraints", index, "whenUnsatisfiable")
            message = f"whenUnsatisfiable cannot be {quoted(each.when_unsatisfiable or '')}"
            yield Fault("refused-policy", path, message, "use DoNotSchedule or ScheduleAnyway")


def _cluster_name_faults(names: tuple[str, ...], rules: HubRules) -> Iterator[Fault]:
    path = (*POLICY, "clusterNames")
    if not names and not rules.pick_fixed_may_be_empty:
        yield Fault("refused-policy", path, "a PickFixed policy needs clusterNames", "list at least one cluster")
    for index, name in enumerate(names):
        if len(name) > 63 or not is_dns_subdomain(name):
            hint = "use a MemberCluster's name: at most 63 lower-case letters, digits, '-' or '.'"
            yield Fault("refused-policy", (*path, index), f"{quoted(name)} cannot be a cluster's name", hint)
    for index, _ in repeats(names):
        yield Fault("refused-policy", (*path, index), f"cluster {quoted(names[index])} is listed twice", "remove one")


def _affinity_faults(policy: Policy, rules: HubRules) -> Iterator[Fault]:
    for index, term in enumerate(policy.required_terms):
        path: FieldPath = (*_REQUIRED, "clusterSelectorTerms", index)
        yield from selector_faults(term.label_selector, path)
        if term.property_selector:
            yield from property_selector_faults(term.property_selector, (*path, "propertySelector"), rules)
        if term.property_sorter:
            message, hint = "a required term cannot have a propertySorter", "move it to a preferred term"
            yield Fault("refused-policy", (*path, "propertySorter"), message, hint)
    if policy.preferences and policy.placement_type == PICK_ALL:
        hint = "remove them, or use placementType PickN"
        yield Fault("refused-policy", _PREFERRED, "a PickAll policy cannot have preferred terms", hint)
    for index, each in enumerate(policy.preferences):
        path, term = (*_PREFERRED, index, "preference"), each.preference
        yield from selector_faults(term.label_selector, path)
        if term.property_sorter:
            yield from property_sorter_faults(term.property_sorter, (*path, "propertySorter"), rules)
        if term.property_selector:
            message, hint = "a preferred term cannot have a propertySelector", "move it to a required term"
            yield Fault("refused-policy", (*path, "propertySelector"), message, hint)


def _toleration_faults(tolerations: tuple[Toleration, ...]) -> Iterator[Fault]:
    path = (*POLICY, "tolerations")
    for index, each in enumerate(tolerations):
        if each.key and not is_label_key(each.key):
            message = f"{quoted(each.key)} is no taint key"
            yield Fault("refused-toleration", (*path, index, "key"), message, LABEL_KEY_RULE)
        if each.operator == "Equal" and each.value and not is_label_value(each.value):
            message = f"{quoted(each.value)} is no taint value"
            yield Fault("refused-toleration", (*path, index, "value"), message, LABEL_VALUE_RULE)
    for index, _ in repeats(map(toleration_identity, tolerations)):
        message = f"toleration {quoted(tolerations[index].key or '')} is listed twice"
        yield Fault("refused-toleration", (*path, index), message, "remove one")
