"""How a kind's schema differs in other API versions and on older hubs. schemas/ has the newest v1beta1."""

from collections.abc import Iterator
from typing import NamedTuple

from reconciler.api.meta import Json
from reconciler.api.placements import NAMESPACE_ONLY, WITH_RESOURCES
from reconciler.api.runs import INITIALIZE, RUN, STOP
from reconciler.api.versions import HubRules
from reconciler.planner.admission.kinds import ALPHA, SCHEMA_NAMES, V1

_AFFINITY = "policy.affinity.clusterAffinity."
_SORT_ORDERS = {
    "placement": (
        _AFFINITY + "requiredDuringSchedulingIgnoredDuringExecution.clusterSelectorTerms.propertySorter.sortOrder",
        _AFFINITY + "preferredDuringSchedulingIgnoredDuringExecution.preference.propertySorter.sortOrder",
    ),
    "override": ("policy.overrideRules.clusterSelector.clusterSelectorTerms.propertySorter.sortOrder",),
}


class SchemaPatch(NamedTuple):
    """One field's difference from the newest v1beta1."""

    # Field names below `spec`, passing through lists.
    path: str
    # Keywords to set, or with None to drop. Without any, the field itself does not exist.
    keywords: Json | None = None


def schema_patches(kind: str, version: str, rules: HubRules) -> Iterator[SchemaPatch]:
    name = SCHEMA_NAMES[kind].removeprefix("cluster-")
    if not rules.policy_rules_in_schema:
        yield from (SchemaPatch(path, {"enum": None}) for path in _SORT_ORDERS.get(name, ()))
    if name == "placement":
        yield from _placement(version, rules)
    elif name == "strategy":
        yield from _strategy(version, rules)
    elif name == "run":
        yield from _run(version, rules)
    elif name == "override":
        if not rules.placement_scopes:
            yield SchemaPatch("placement.scope")
        if kind == "ClusterResourceOverride":
            yield from _selection_scope("clusterResourceSelectors", version, rules)
    elif name == "member-cluster" and (version == V1 or not rules.delete_options):
        yield SchemaPatch("deleteOptions")


def lags(version: str, rules: HubRules) -> bool:
    """Whether this is a v1 from before it had v1beta1's fields and rules."""
    return version == V1 and not rules.v1_caught_up


def has_namespace_with_selectors(version: str, rules: HubRules) -> bool:
    return rules.namespace_with_selectors_in_v1 if version == V1 else rules.namespace_with_selectors


def _selection_scope(selectors: str, version: str, rules: HubRules) -> Iterator[SchemaPatch]:
    if not rules.placement_scopes or lags(version, rules):
        yield SchemaPatch(f"{selectors}.selectionScope")
    elif not has_namespace_with_selectors(version, rules):
        yield SchemaPatch(f"{selectors}.selectionScope", {"enum": [WITH_RESOURCES, NAMESPACE_ONLY]})


def _placement(version: str, rules: HubRules) -> Iterator[SchemaPatch]:
    yield from _selection_scope("resourceSelectors", version, rules)
    if not rules.placement_scopes or lags(version, rules):
        yield SchemaPatch("statusReportingScope")
    if version == V1 or not rules.delete_options:
        yield from (SchemaPatch("strategy.deleteStrategy"), SchemaPatch("strategy.reportBackStrategy"))
    if lags(version, rules):
        yield SchemaPatch("strategy.type", {"enum": ["RollingUpdate"]})
    if version == V1 and not rules.apply_options_in_v1:
        yield SchemaPatch("strategy.applyStrategy.type", {"enum": ["ClientSideApply", "ServerSideApply"]})
        for option in ("comparisonOption", "whenToApply", "whenToTakeOver"):
            yield SchemaPatch(f"strategy.applyStrategy.{option}")
    if not rules.policy_rules_in_schema:
        yield SchemaPatch("policy.topologySpreadConstraints.whenUnsatisfiable", {"enum": None, "default": None})
        yield SchemaPatch("strategy.rollingUpdate.unavailablePeriodSeconds", {"minimum": None})


def _strategy(version: str, rules: HubRules) -> Iterator[SchemaPatch]:
    if not rules.wait_time_is_strict:
        for tasks in ("beforeStageTasks", "afterStageTasks"):
            yield SchemaPatch(f"stages.{tasks}.waitTime", {"pattern": "^0|[0-9][smh]$"})
    elif version == ALPHA:
        yield SchemaPatch("stages.afterStageTasks.waitTime", {"pattern": r"^(0|((0|[1-9][0-9]*)(\.[0-9]+)?[smh])+)$"})
    if version == ALPHA or not rules.stage_options:
        yield from (SchemaPatch("stages.beforeStageTasks"), SchemaPatch("stages.maxConcurrency"))
    elif not rules.concurrency_has_minimum:
        yield SchemaPatch("stages.maxConcurrency", {"minimum": None, "pattern": "^((100|[0-9]{1,2})%|[0-9]+)$"})


def _run(version: str, rules: HubRules) -> Iterator[SchemaPatch]:
    if version == ALPHA or not rules.run_fields_change_apart:
        yield SchemaPatch("state")
        yield SchemaPatch("", {"required": ["placementName", "resourceSnapshotIndex", "stagedRolloutStrategyName"]})
    elif not rules.run_state:
        states = run_states(rules)
        yield SchemaPatch("state", {"enum": list(states), "default": states[0]})


def run_states(rules: HubRules) -> tuple[str, ...]:
    """This hub's names for: not started, running, stopped and, while there was such a state, given up."""
    if rules.run_state:
        return INITIALIZE, RUN, STOP
    if rules.run_states_are_verbs:
        return "Initialize", "Execute", "Pause", "Abandon"
    return "NotStarted", "Started", "Stopped", "Abandoned"
