"""Workloads and override snapshots, written as the wire has them."""

import msgspec

from reconciler.api import names
from reconciler.api.hub import Hub
from reconciler.api.meta import Ref
from reconciler.api.overrides import OverrideSnapshot
from reconciler.api.scopes import Scopes
from reconciler.api.snapshots import ResourceSnapshot
from reconciler.api.versions import rules_for
from reconciler.planner.members.works import Snapshot, WorkGenerator
from tests.planner.scheduler.builders import cluster

PLACEMENT_API = "placement.kubernetes-fleet.io/v1beta1"
DELETE = {"clusterSelector": {"clusterSelectorTerms": []}, "overrideType": "Delete"}
CLUSTERS = [cluster("eu", {"env": "prod", "example.com/zone": "z1", "blank": ""}), cluster("us", {"env": "dev"})]


def resource(kind, name, namespace="shop", api="v1", **fields):
    metadata = {"name": name, **({"namespace": namespace} if namespace else {}), "labels": {"app": "shop"}}
    return {"apiVersion": api, "kind": kind, "metadata": metadata, **fields}


NAMESPACE = resource("Namespace", "shop", "")
SETTINGS = resource("ConfigMap", "settings", data={"mode": "base"})
ROLE = resource("ClusterRole", "reader", "", "rbac.authorization.k8s.io/v1")


def envelope(*entries, namespace="shop"):
    kind = "ResourceEnvelope" if namespace else "ClusterResourceEnvelope"
    data = {f"entry{number}": each for number, each in enumerate(entries)}
    return resource(kind, "wrapped", namespace, PLACEMENT_API, data=data)


def rule(*patches, **labels):
    """Each patch is (op, path) or (op, path, value)."""
    terms = [{"labelSelector": {"matchLabels": labels}}] if labels else []
    listed = [dict(zip(("op", "path", "value"), each, strict=False)) for each in patches]
    return {"clusterSelector": {"clusterSelectorTerms": terms}, "jsonPatchOverrides": listed}


def override(name, target, *rules, index=0, latest=True, times=1, **spec):
    """A snapshot of an override that selects `target`. It is namespaced if the target is."""
    group, _, version = target["apiVersion"].rpartition("/")
    selector = {"group": group, "version": version, "kind": target["kind"], "name": target["metadata"]["name"]}
    namespace = target["metadata"].get("namespace", "")
    field = "resourceSelectors" if namespace else "clusterResourceSelectors"
    labels = {names.PARENT_OVERRIDE: name, names.OVERRIDE_INDEX: str(index), names.IS_LATEST: str(latest).lower()}
    body = {
        "metadata": {"name": f"{name}-{index}", "namespace": namespace, "labels": labels},
        "spec": {"overrideSpec": {field: [selector] * times, "policy": {"overrideRules": rules}, **spec}},
    }
    return msgspec.convert(body, OverrideSnapshot)


def resource_snapshot(*resources, index=0, parts="1", part=None):
    annotations = {names.RESOURCE_HASH: "hash", names.NUMBER_OF_SNAPSHOTS: parts}
    metadata = {
        "name": f"shop-{index}-{'snapshot' if part is None else part}",
        "labels": {names.PARENT_PLACEMENT: "shop", names.RESOURCE_INDEX: str(index)},
        "annotations": annotations if part is None else {names.SNAPSHOT_SUBINDEX: str(part)},
    }
    return msgspec.convert({"metadata": metadata, "spec": {"selectedResources": resources}}, ResourceSnapshot)


def deliveries(resources, *overrides, version=None, clusters=CLUSTERS):
    hub = Hub.of([*clusters, *overrides])
    return written(hub, resources, hub.clusters, version)


def written(hub, resources, clusters, version=None):
    generator = WorkGenerator(hub, Scopes(), rules_for(version))
    return generator.write_newest(Snapshot(Ref("", "shop"), "shop-0-snapshot", [resources]), clusters)


def received(resources, *overrides, on="eu", **options):
    delivery = deliveries(resources, *overrides, **options)[on]
    assert delivery.fault is None, delivery.fault
    return list(delivery.resources)


def failure(resources, *overrides, on="eu", **options):
    delivery = deliveries(resources, *overrides, **options)[on]
    assert delivery.resources == ()
    return delivery.fault
