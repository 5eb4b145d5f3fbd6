"""Tells which KubeFleet tags a hub may run, by what its objects show of the rules in versions.py."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from reconciler.api import names
from reconciler.api.condition_types import JOINED, SUCCEEDED
from reconciler.api.hub import Hub
from reconciler.api.meta import TRUE, status_of
from reconciler.api.placements import WITH_SELECTORS, Placement
from reconciler.api.runs import RUN, STOP, Run
from reconciler.api.versions import TAGS, rules_for


class Sign(NamedTuple):
    """Evidence that a hub has, or lacks, one of the HubRules."""

    rule: str
    holds: bool


def narrowed(tags: Sequence[str], signs: Iterable[Sign]) -> tuple[str, ...]:
    """The tags that fit the signs, oldest first.

    Objects outlive an upgrade, so signs of a newer hub count first, and one that would leave no tag is passed over.
    """
    for sign in sorted(set(signs), key=lambda sign: (not sign.holds, sign.rule)):
        tags = [tag for tag in tags if getattr(rules_for(tag), sign.rule) == sign.holds] or tags
    return tuple(tags)


def possible_versions(hub: Hub, among: Sequence[str] = TAGS, *, maybe_v1: bool = False) -> tuple[str, ...]:
    """The tags that could have written the objects. `maybe_v1`: placements may have been read in API version v1."""
    return narrowed(among, _signs(hub, maybe_v1))


def _signs(hub: Hub, maybe_v1: bool) -> Iterator[Sign]:
    # Newer hubs label a cluster before they let it join.
    joined = [cluster for cluster in hub.clusters.values() if status_of(cluster.status.conditions, JOINED) == TRUE]
    labelled = {names.MEMBER_NAME in cluster.labels for cluster in joined}
    if len(labelled) == 1:
        yield Sign("member_name_label", labelled.pop())
    for placement in hub.placements.values():
        yield from _of_placement(placement, maybe_v1)
    for strategy in hub.strategies.values():
        if strategy.metadata.uid:
            yield from (Sign("stage_options", stage.max_concurrency is not None) for stage in strategy.spec.stages)
    for run in hub.runs.values():
        yield from _of_run(run)


def _of_placement(placement: Placement, maybe_v1: bool) -> Iterator[Sign]:
    if placement.metadata.namespace:
        yield Sign("namespaced_kinds", True)
    scopes = {selector.selection_scope for selector in placement.spec.resource_selectors}
    if WITH_SELECTORS in scopes:
        yield Sign("namespace_with_selectors", True)
    if any(scopes):
        yield Sign("placement_scopes", True)
    elif placement.spec.revision_history_limit is not None:
        # The API server has filled in its defaults, and knew of no scope.
        yield Sign("v1_caught_up" if maybe_v1 else "placement_scopes", False)
    generation = placement.metadata.generation
    for condition in placement.status.conditions if placement.is_external else ():
        if condition.reason == "RolloutControlledByExternalController":
            yield Sign("external_placement_status", True)
        elif condition.reason == "RolloutStartedUnknown" and condition.observed_generation == generation:
            yield Sign("external_placement_status", False)


def _of_run(run: Run) -> Iterator[Sign]:
    state, status = run.spec.state, run.status
    if state:
        yield Sign("run_fields_change_apart", True)
    if state in (RUN, STOP):
        yield Sign("run_state", True)
    elif state in ("Execute", "Pause", "Abandon"):
        yield Sign("run_states_are_verbs", True)
    if status_of(status.conditions, SUCCEEDED) is None:
        if any(condition.reason == "UpdateRunStarted" for condition in status.conditions):
            yield Sign("run_fields_change_apart", False)
        if state not in (RUN, STOP) and any(cluster.started for cluster in status.staged_clusters()):
            yield Sign("run_state", False)
