"""Which kinds a hub serves, in which API versions, and what a mistyped one was meant to be."""

from functools import cache
from typing import NamedTuple

from reconciler.api.meta import CLUSTER_GROUP, PLACEMENT_GROUP, api_version
from reconciler.api.scopes import BUILT_IN, SETTLED_VERSIONS, Scopes
from reconciler.api.versions import HubRules, rules_for
from reconciler.model.words import nearest
from reconciler.planner.admission.field_errors import either, quoted

V1, BETA, ALPHA = "v1", "v1beta1", "v1alpha1"
FLEET_GROUPS = (PLACEMENT_GROUP, CLUSTER_GROUP)

# The kinds that people write, each with its file: schemas/kubefleet-NAME.schema.json.
SCHEMA_NAMES = {
    "ClusterResourcePlacement": "placement",
    "ResourcePlacement": "placement",
    "ClusterStagedUpdateStrategy": "strategy",
    "StagedUpdateStrategy": "strategy",
    "ClusterStagedUpdateRun": "run",
    "StagedUpdateRun": "run",
    "ClusterApprovalRequest": "approval",
    "ApprovalRequest": "approval",
    "ClusterResourceOverride": "cluster-override",
    "ResourceOverride": "override",
    "MemberCluster": "member-cluster",
    "ClusterResourcePlacementEviction": "eviction",
    "ClusterResourcePlacementDisruptionBudget": "budget",
    "ClusterResourceEnvelope": "envelope",
    "ResourceEnvelope": "envelope",
}


class Unserved(NamedTuple):
    """Why the hub has no such kind or API version."""

    message: str
    hint: str
    # The group, version and kind that were probably meant.
    meant: tuple[str, str, str] | None = None


def fleet_group(kind: str) -> str:
    return CLUSTER_GROUP if kind == "MemberCluster" else PLACEMENT_GROUP


def is_authored(group: str, kind: str) -> bool:
    return kind in SCHEMA_NAMES and group == fleet_group(kind)


def is_hub_made(group: str, kind: str) -> bool:
    return group in FLEET_GROUPS and kind not in SCHEMA_NAMES and (group, kind) in BUILT_IN


def served_versions(kind: str, rules: HubRules) -> tuple[str, ...]:
    """The API versions of a kind that people write. The one in which the hub stores it comes first."""
    name, namespaced = SCHEMA_NAMES[kind], BUILT_IN[fleet_group(kind), kind]
    if name.endswith("override"):
        return (BETA, V1, ALPHA) if rules.overrides_left_alpha else (ALPHA,)
    if name == "envelope":
        return (BETA,) if rules.envelope_kinds else ()
    if namespaced and not rules.namespaced_kinds:
        return ()
    if name in ("eviction", "budget"):
        return BETA, ALPHA
    if name in ("placement", "member-cluster"):
        return (BETA, V1) if rules.v1_caught_up or not namespaced else (BETA,)
    return (BETA, *([V1] if rules.runs_in_v1 else []), *([] if namespaced else [ALPHA]))


def unserved(group: str, version: str, kind: str, scopes: Scopes, rules: HubRules) -> Unserved | None:
    """Why the hub cannot have this kind. None also for a kind of which only the hub knows."""
    if is_authored(group, kind):
        return _unserved_fleet_version(version, kind, rules.tag)
    if scopes.is_namespaced(group, kind) is not None:
        versions = SETTLED_VERSIONS.get(group)
        if versions is None or version in versions:
            return None
        message = f"{kind} is not served as {quoted(api_version(group, version))}"
        return Unserved(message, f"use {api_version(group, versions[0])}", (group, versions[0], kind))
    if scopes.cannot_exist(group, kind) or _imitates_fleet(group, kind):
        return _mistyped(group, version, kind, rules)
    return None


@cache
def _unserved_fleet_version(version: str, kind: str, tag: str) -> Unserved | None:
    group, versions = fleet_group(kind), served_versions(kind, rules_for(tag))
    if version in versions:
        return None
    if not versions:
        return Unserved(f"KubeFleet {tag} has no kind {kind}", "upgrade the hub, or correct hubVersion")
    hub = f" by KubeFleet {tag}" if version in served_versions(kind, rules_for(None)) else ""
    near = nearest(version, versions) or versions[0]
    message = f"{kind} is not served as {quoted(api_version(group, version))}{hub}, only as {either(versions)}"
    return Unserved(message, f"use {group}/{near}", (group, near, kind))


@cache
def _imitates_fleet(group: str, kind: str) -> bool:
    """Whether the kind or group looks like KubeFleet's.

    Such an object must not pass as a workload: the placement that it was meant to be would silently be missing.
    """
    if kind in SCHEMA_NAMES and "fleet" in group.lower():
        return True
    return nearest(group, FLEET_GROUPS, cutoff=0.9) is not None


@cache
def _mistyped(group: str, version: str, kind: str, rules: HubRules) -> Unserved:
    homes = {known: home for home, known in reversed(BUILT_IN)}
    neighbours = [known for home, known in BUILT_IN if home == group]
    meant = kind if kind in homes else nearest(kind, neighbours) or nearest(kind, homes)
    message = f"there is no kind {quoted(kind)} in {quoted(api_version(group, version))}"
    if meant is None:
        return Unserved(message, "correct the kind or its API group; `kubectl api-resources` lists both")
    if meant in neighbours:
        return Unserved(message, f"did you mean {meant}?", (group, version, meant))
    versions = served_versions(meant, rules) if meant in SCHEMA_NAMES else SETTLED_VERSIONS.get(homes[meant], (V1,))
    home = homes[meant], version if version in versions else next(iter(versions), BETA)
    return Unserved(message, f"did you mean {meant} in {api_version(*home)}?", (*home, meant))
