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


class Edit(NamedTuple):
    # Field names below `spec`, passing through lists.
    path: str
    # Keywords to set, or with None to drop. Without any, the field itself does not exist.
    keywords: Json | None = None


def edits(kind: str, version: str, rules: HubRules) -> Iterator[Edit]:
    name = SCHEMA_NAMES[kind].removeprefix("cluster-")
    if not rules.policy_rules_in_schema:
        yield from (Edit(path, {"enum": None}) for path in _SORT_ORDERS.get(name, ()))
    if name == "placement":
        yield from _placement(version, rules)
    elif name == "strategy":
        yield from _strategy(version, rules)
    elif name == "run":
        yield from _run(version, rules)
    elif name == "override":
        if not rules.placement_scopes:
            yield Edit("placement.scope")
        if kind == "ClusterResourceOverride":
            yield from _selection_scope("clusterResourceSelectors", version, rules)
    elif name == "member-cluster" and (version == V1 or not rules.delete_options):
        yield Edit("deleteOptions")


def lags(version: str, rules: HubRules) -> bool:
    """Whether this is a v1 from before it had v1beta1's fields and rules."""
    return version == V1 and not rules.v1_caught_up


def has_namespace_with_selectors(version: str, rules: HubRules) -> bool:
    return rules.namespace_with_selectors_in_v1 if version == V1 else rules.namespace_with_selectors


def _selection_scope(selectors: str, version: str, rules: HubRules) -> Iterator[Edit]:
    if not rules.placement_scopes or lags(version, rules):
        yield Edit(f"{selectors}.selectionScope")
    elif not has_namespace_with_selectors(version, rules):
        yield Edit(f"{selectors}.selectionScope", {"enum": [WITH_RESOURCES, NAMESPACE_ONLY]})


def _placement(version: str, rules: HubRules) -> Iterator[Edit]:
    yield from _selection_scope("resourceSelectors", version, rules)
    if not rules.placement_scopes or lags(version, rules):
        yield Edit("statusReportingScope")
    if version == V1 or not rules.delete_options:
        yield from (Edit("strategy.deleteStrategy"), Edit("strategy.reportBackStrategy"))
    if lags(version, rules):
        yield Edit("strategy.type", {"enum": ["RollingUpdate"]})
    if version == V1 and not rules.apply_options_in_v1:
        yield Edit("strategy.applyStrategy.type", {"enum": ["ClientSideApply", "ServerSideApply"]})
        for option in ("comparisonOption", "whenToApply", "whenToTakeOver"):
            yield Edit(f"strategy.applyStrategy.{option}")
    if not rules.policy_rules_in_schema:
        yield Edit("policy.topologySpreadConstraints.whenUnsatisfiable", {"enum": None, "default": None})
        yield Edit("strategy.rollingUpdate.unavailablePeriodSeconds", {"minimum": None})


def _strategy(version: str, rules: HubRules) -> Iterator[Edit]:
    if not rules.wait_time_is_strict:
        for tasks in ("beforeStageTasks", "afterStageTasks"):
            yield Edit(f"stages.{tasks}.waitTime", {"pattern": "^0|[0-9][smh]$"})
    elif version == ALPHA:
        yield Edit("stages.afterStageTasks.waitTime", {"pattern": r"^(0|((0|[1-9][0-9]*)(\.[0-9]+)?[smh])+)$"})
    if version == ALPHA or not rules.stage_options:
        yield from (Edit("stages.beforeStageTasks"), Edit("stages.maxConcurrency"))
    elif not rules.concurrency_has_minimum:
        yield Edit("stages.maxConcurrency", {"minimum": None, "pattern": "^((100|[0-9]{1,2})%|[0-9]+)$"})


def _run(version: str, rules: HubRules) -> Iterator[Edit]:
    if version == ALPHA or not rules.run_fields_change_apart:
        yield Edit("state")
        yield Edit("", {"required": ["placementName", "resourceSnapshotIndex", "stagedRolloutStrategyName"]})
    elif not rules.run_state:
        states = run_states(rules)
        yield Edit("state", {"enum": list(states), "default": states[0]})


def run_states(rules: HubRules) -> tuple[str, ...]:
    """This hub's names for: not started, running, stopped and, while there was such a state, given up."""
    if rules.run_state:
        return INITIALIZE, RUN, STOP
    if rules.run_states_are_verbs:
        return "Initialize", "Execute", "Pause", "Abandon"
    return "NotStarted", "Started", "Stopped", "Abandoned"
