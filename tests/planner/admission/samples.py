"""Valid manifests that use every field, and ways to change and admit them."""

import copy
import json

import msgspec

from reconciler.adapters.manifests.loading import parse_manifests
from reconciler.api import names
from reconciler.api.hub import Hub
from reconciler.model.settings import Settings
from reconciler.planner.admission import admit

GROUP = "placement.kubernetes-fleet.io"
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
NAMESPACE = {"group": "", "version": "v1", "kind": "Namespace", "name": "shop"}
SETTINGS = {"group": "", "version": "v1", "kind": "ConfigMap", "name": "settings"}
PATCH = {"op": "add", "path": "/data/mode", "value": "fast"}
GONE = object()


def fleet_object(kind, spec, name="shop", version="v1beta1", **metadata):
    group = "cluster.kubernetes-fleet.io" if kind == "MemberCluster" else GROUP
    if not kind.startswith(("Cluster", "Member")):
        metadata.setdefault("namespace", "shop")
    return {"apiVersion": f"{group}/{version}", "kind": kind, "metadata": {"name": name, **metadata}, "spec": spec}


def placement(name="shop", version="v1beta1", kind="ClusterResourcePlacement", **spec):
    return fleet_object(kind, {"resourceSelectors": [NAMESPACE], **spec}, name, version)


def namespaced_placement(**spec):
    return placement(**{"kind": "ResourcePlacement", "resourceSelectors": [SETTINGS], **spec})


def strategy(version="v1beta1", **stage):
    return fleet_object("ClusterStagedUpdateStrategy", {"stages": [{"name": "prod", **stage}]}, version=version)


def run(name="shop", version="v1beta1", **spec):
    spec = {"placementName": "shop", "stagedRolloutStrategyName": "shop", **spec}
    return fleet_object("ClusterStagedUpdateRun", spec, name, version)


def override(name="shop", version="v1beta1", selectors=(SETTINGS,), patches=(PATCH,), **spec):
    spec = {
        "resourceSelectors": list(selectors),
        "policy": {"overrideRules": [{"jsonPatchOverrides": list(patches)}]},
    } | spec
    return fleet_object("ResourceOverride", spec, name, version)


def cluster(labels=None, version="v1beta1", **spec):
    spec = {"identity": {"kind": "User", "name": "agent"}, **spec}
    return fleet_object("MemberCluster", spec, "east", version, **({"labels": labels} if labels else {}))


def budget(**spec):
    return fleet_object("ClusterResourcePlacementDisruptionBudget", spec)


def eviction(**spec):
    return fleet_object("ClusterResourcePlacementEviction", {"placementName": "shop", "clusterName": "east", **spec})


def workload(api_version, kind, name="settings", **fields):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, **fields}


_LABELS = {"matchLabels": {"env": "prod"}, "matchExpressions": [{"key": "tier", "operator": "In", "values": ["a"]}]}
_NODES = {"matchExpressions": [{"name": "nodes", "operator": "Gt", "values": ["3"]}]}
_PLACEMENT = {
    "revisionHistoryLimit": 5,
    "statusReportingScope": "ClusterScopeOnly",
    "policy": {
        "placementType": "PickN",
        "numberOfClusters": 2,
        "affinity": {
            "clusterAffinity": {
                REQUIRED: {"clusterSelectorTerms": [{"labelSelector": _LABELS, "propertySelector": _NODES}]},
                PREFERRED: [{"weight": 5, "preference": {"propertySorter": {"name": "a", "sortOrder": "Ascending"}}}],
            }
        },
        "topologySpreadConstraints": [{"topologyKey": "zone", "maxSkew": 2, "whenUnsatisfiable": "ScheduleAnyway"}],
        "tolerations": [{"key": "gpu", "operator": "Equal", "value": "big", "effect": "NoSchedule"}],
    },
    "strategy": {
        "type": "RollingUpdate",
        "rollingUpdate": {"maxSurge": 1, "maxUnavailable": "50%", "unavailablePeriodSeconds": 5},
        "applyStrategy": {
            "type": "ServerSideApply",
            "comparisonOption": "FullComparison",
            "whenToApply": "IfNotDrifted",
            "whenToTakeOver": "Never",
            "allowCoOwnership": True,
            "serverSideApplyConfig": {"force": True},
        },
        "deleteStrategy": {"propagationPolicy": "Abandon"},
        "reportBackStrategy": {"type": "Mirror", "destination": "WorkAPI"},
    },
}
_RULES = [
    {"clusterSelector": {"clusterSelectorTerms": [{"labelSelector": _LABELS}]}, "jsonPatchOverrides": [PATCH]},
    {"overrideType": "Delete"},
]
FULL = [
    placement(**_PLACEMENT),
    namespaced_placement(**_PLACEMENT),
    strategy(
        labelSelector=_LABELS,
        sortingLabelKey="order",
        maxConcurrency="50%",
        beforeStageTasks=[{"type": "Approval"}],
        afterStageTasks=[{"type": "Approval"}, {"type": "TimedWait", "waitTime": "1h"}],
    ),
    run(resourceSnapshotIndex="3", state="Run"),
    override(placement={"name": "shop", "scope": "Namespaced"}, policy={"overrideRules": _RULES}),
    fleet_object(
        "ClusterResourceOverride", {"clusterResourceSelectors": [NAMESPACE], "policy": {"overrideRules": _RULES}}
    ),
    cluster(
        {"env": "prod"},
        heartbeatPeriodSeconds=30,
        taints=[{"key": "gpu", "value": "big", "effect": "NoSchedule"}],
        deleteOptions={"validationMode": "Skip"},
    ),
    budget(minAvailable=1),
    eviction(),
    fleet_object("ApprovalRequest", {"parentStageRollout": "shop", "targetStage": "prod"}),
    workload(f"{GROUP}/v1beta1", "ResourceEnvelope", data={"a.yaml": workload("v1", "ConfigMap")}),
    workload("v1", "Secret", data={"pin": "NDI="}, stringData={"user": "me"}),
    workload("v1", "ConfigMap", data={"mode": "fast"})
    | {"metadata": {"name": "settings", "namespace": "shop", "labels": {"a": "b"}, "annotations": {"c": "d"}}},
]
ODD_VALUES = [
    *(GONE, None, True, False, 0, 1, -1, 2.0, 1.5, 2**40, "", "x", "A b", "3", "5%", "a\n"),
    *([], [None], ["x"], [{}], {}, {"zz": 1}, {"zz": None}),
]


def paths_in(value, path=()):
    if isinstance(value, dict | list):
        for name, each in value.items() if isinstance(value, dict) else enumerate(value):
            yield (*path, name)
            yield from paths_in(each, (*path, name))


def changed(body, path, value):
    """A copy with the value at the path, which is a tuple or `a.0.b`."""
    if isinstance(path, str):
        path = [int(part) if part.isdigit() else part for part in path.split(".")]
    parent = body = json.loads(json.dumps(body))
    for name in path[:-1]:
        parent = parent[name]
    if value is GONE:
        del parent[path[-1]]
    else:
        parent[path[-1]] = copy.deepcopy(value)
    return body


def manifests_of(*bodies):
    """From objects, or from YAML text."""
    texts = (each if isinstance(each, str) else json.dumps(each, indent=1) for each in bodies)
    return parse_manifests(("---\n" + "\n---\n".join(texts)).encode(), "m.yaml")


def admitted(*bodies, hub=None, removed=(), before=None, **settings):
    return admit(manifests_of(*bodies), hub, Settings(**settings), removed, before)


def hub_with(*bodies, annotated=True, **settings):
    """The hub after these were applied: by kubectl, or server-side, which leaves no annotation."""
    admission = admitted(*bodies, **settings)
    assert not admission.refused, admission.findings
    hub = Hub()
    for each in admission.fleet.values():
        metadata = each.stored.metadata
        annotations = metadata.annotations | ({names.LAST_APPLIED: json.dumps(each.manifest.body)} if annotated else {})
        hub.put(
            msgspec.structs.replace(each.stored, metadata=msgspec.structs.replace(metadata, annotations=annotations))
        )
    return hub


def edited(hub, path, value):
    """The hub after someone else changed its only object."""
    (each,) = hub.objects()
    return Hub.of([msgspec.convert(changed(msgspec.to_builtins(each), path, value), type(each))])


def codes(admission):
    return sorted(finding.code for finding in admission.findings)


def only(admission):
    assert not admission.refused, admission.findings
    (each,) = admission.fleet.values()
    return each
