"""Clusters, policy snapshots and bindings, written as the wire has them."""

from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import msgspec

from reconciler.api import names
from reconciler.api.clusters import MemberCluster
from reconciler.api.snapshots import Binding, PolicySnapshot
from reconciler.api.versions import rules_for
from reconciler.planner.scheduler.decisions import current_decisions
from reconciler.planner.scheduler.fleet import Fleet
from reconciler.planner.scheduler.framework import schedule

NOW = datetime(2026, 8, 1, 12, tzinfo=UTC)
RULES = rules_for(None)


def ago(seconds):
    return NOW - timedelta(seconds=seconds)


def agent(silent_for=10, joined="True", healthy="True", healthy_since=1000):
    conditions = [
        {"type": type_, "status": status, "lastTransitionTime": ago(healthy_since)}
        for type_, status in (("Joined", joined), ("Healthy", healthy))
        if status
    ]
    return [{"type": "MemberAgent", "lastReceivedHeartbeat": ago(silent_for), "conditions": conditions}]


def cluster(name, labels=None, properties=None, taints=(), leaving=False, **status):
    reported = {key: {"value": value} for key, value in (properties or {}).items()}
    body = {
        "metadata": {"name": name, "labels": labels or {}, "deletionTimestamp": NOW if leaving else None},
        "spec": {"taints": [{"effect": "NoSchedule", **each} for each in taints]},
        "status": {"agentStatus": agent(), "properties": reported, **status},
    }
    return msgspec.convert(body, MemberCluster)


def plain(*cluster_names):
    return [cluster(name) for name in cluster_names]


def snapshot(policy=None, placement="shop", namespace="", index=1):
    annotations = {names.PLACEMENT_GENERATION: "1"}
    if "numberOfClusters" in (policy or {}):
        annotations[names.NUMBER_OF_CLUSTERS] = str(policy["numberOfClusters"])
    labels = {names.PARENT_PLACEMENT: placement, names.IS_LATEST: "true"}
    metadata = {"name": f"{placement}-{index}", "namespace": namespace, "generation": 1}
    body = {"metadata": {**metadata, "labels": labels, "annotations": annotations}, "spec": {"policy": policy}}
    return msgspec.convert(body, PolicySnapshot)


def binding(target, state="Bound", index=1, score=None, was=None, deleting=False, conditions=(), suffix="old"):
    """`score` is (topology, affinity). Index 0 makes it obsolete."""
    scores = {"priorityScore": score[0], "affinityScore": score[1]} if score else None
    metadata = {
        "name": f"shop-{target}-{suffix}",
        "generation": 2,
        "labels": {names.PARENT_PLACEMENT: "shop"},
        "annotations": {names.PREVIOUS_BINDING_STATE: was} if was else {},
        "deletionTimestamp": NOW if deleting else None,
    }
    spec = {
        "state": state,
        "targetCluster": target,
        "schedulingPolicySnapshotName": f"shop-{index}",
        "resourceSnapshotName": "shop-0-snapshot",
        "clusterDecision": {"clusterName": target, "selected": True, "clusterScore": scores},
    }
    status = {"conditions": [{"observedGeneration": 2, **each} for each in conditions]}
    return msgspec.convert({"metadata": metadata, "spec": spec, "status": status}, Binding)


def affinity(required=None, preferred=None):
    terms = {
        "requiredDuringSchedulingIgnoredDuringExecution": {"clusterSelectorTerms": required or []},
        "preferredDuringSchedulingIgnoredDuringExecution": preferred or [],
    }
    return {"affinity": {"clusterAffinity": terms}}


def labelled(**labels):
    return {"labelSelector": {"matchLabels": labels}}


def having(name, operator, *values):
    return {"propertySelector": {"matchExpressions": [{"name": name, "operator": operator, "values": values}]}}


def sorted_by(name, order, weight):
    return {"weight": weight, "preference": {"propertySorter": {"name": name, "sortOrder": order}}}


def spread_over(key, max_skew=1, mode="DoNotSchedule"):
    return {"topologyKey": key, "maxSkew": max_skew, "whenUnsatisfiable": mode}


def pick_n(number, *spread, **more):
    return {"placementType": "PickN", "numberOfClusters": number, "topologySpreadConstraints": spread, **more}


def pick_fixed(*cluster_names):
    return {"placementType": "PickFixed", "clusterNames": cluster_names}


def fleet_of(clusters, version=None):
    return Fleet({each.name: each for each in clusters}, NOW, rules_for(version))


def scheduled(policy, clusters, bindings=(), version=None, **identity):
    in_order = tuple(sorted(bindings, key=lambda each: each.name))
    fleet = fleet_of(clusters, version)
    result = schedule(snapshot(policy, **identity), in_order, fleet)
    # A decision for every cluster: the status has the losers as the last cycle saw them, and at most 20 of them.
    losers = {each.cluster_name: each for each in result.snapshot.status.decisions if not each.selected}
    decisions = current_decisions(result.snapshot, result.bindings, fleet) | losers
    return SimpleNamespace(**vars(result), decisions=tuple(decisions.values()))


def states(result):
    return {each.spec.target_cluster: each.spec.state for each in result.bindings if not each.deleting}


def picked(result):
    return sorted(name for name, state in states(result).items() if state != "Unscheduled")


def reasons(result):
    return {each.cluster_name: each.reason.removeprefix("ClusterUnschedulable, ") for each in result.decisions}


def scores(result):
    """(topology, affinity) for each cluster that has scores."""
    found = ((each.cluster_name, each.cluster_score) for each in result.decisions)
    return {name: (score.priority_score, score.affinity_score) for name, score in found if score}


def listed(result):
    return [each.cluster_name for each in result.snapshot.status.decisions]


def fulfilled(result):
    (condition,) = result.snapshot.status.conditions
    return {"SchedulingPolicyFulfilled": True, "SchedulingPolicyUnfulfilled": False}[condition.reason]
