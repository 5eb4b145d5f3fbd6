"""Rules on new objects that no recording reaches."""

import pytest

from tests.planner.admission.samples import (
    FULL,
    NAMESPACE,
    PATCH,
    PREFERRED,
    REQUIRED,
    SETTINGS,
    admitted,
    budget,
    changed,
    cluster,
    codes,
    eviction,
    fleet_object,
    hub_with,
    namespaced_placement,
    only,
    override,
    placement,
    run,
    strategy,
    workload,
)

OPENED = NAMESPACE | {"selectionScope": "NamespaceWithResourceSelectors"}
WIDGET = {"group": "example.com", "version": "v1", "kind": "Widget"}


def crd(scope):
    spec = {"group": "example.com", "scope": scope, "names": {"kind": "Widget"}}
    return workload("apiextensions.k8s.io/v1", "CustomResourceDefinition", "widgets.example.com", spec=spec)


def requiring(*expressions, name="nodes"):
    parts = [{"name": name, "operator": each.split()[0], "values": each.split()[1:]} for each in expressions]
    terms = [{"propertySelector": {"matchExpressions": parts}}]
    return placement(policy={"affinity": {"clusterAffinity": {REQUIRED: {"clusterSelectorTerms": terms}}}})


def preferring(term, **policy):
    return placement(policy={"affinity": {"clusterAffinity": {PREFERRED: [term]}}, **policy})


def selecting(*selectors, **spec):
    return placement(resourceSelectors=list(selectors), **spec)


def cluster_override(*selectors, name="shop"):
    spec = {"clusterResourceSelectors": list(selectors), "policy": {"overrideRules": [{"overrideType": "Delete"}]}}
    return fleet_object("ClusterResourceOverride", spec, name)


PICK_ONE = {"placementType": "PickN", "numberOfClusters": 1}
FIXED = {"placementType": "PickFixed", "clusterNames": ["east"]}
CASES = {
    "equal-bounds": (requiring("Ge 1", "Le 1000m"), []),
    "equal-strict-bounds": (requiring("Gt 1", "Le 1"), ["refused-property"]),
    "crossed-bounds": (requiring("Ge 1Gi", "Le 1G"), ["refused-property"]),
    "two-equals": (requiring("Eq 1", "Eq 2"), ["refused-property"]),
    "equal-and-not": (requiring("Eq 1", "Ne 1.0"), ["refused-property"]),
    "equal-outside": (requiring("Eq 1", "Gt 1"), ["refused-property"]),
    "gap-that-the-hub-misses": (requiring("Ge 1", "Le 1", "Ne 1"), []),
    "no-value": (requiring("Eq"), ["refused-property"]),
    "segmented-property": (requiring("Eq 1", name="a.io/b/c"), []),
    "empty-segment": (requiring("Eq 1", name="a.io//c"), ["refused-property"]),
    "resource-without-name": (requiring("Eq 1", name="resources.kubernetes-fleet.io/total-"), ["refused-property"]),
    "preference-in-pick-all": (preferring({"weight": 1, "preference": {}}), ["refused-policy"]),
    "webhook-fills-required-fields": (preferring({}, **PICK_ONE), []),
    "bad-sorter-name": (
        preferring({"preference": {"propertySorter": {"name": "a b", "sortOrder": "Ascending"}}}, **PICK_ONE),
        ["refused-property"],
    ),
    "webhook-drops-empty-list": (placement(policy=FIXED | {"tolerations": []}), []),
    "namespaced-keeps-empty-list": (namespaced_placement(policy=FIXED | {"tolerations": []}), ["refused-policy"]),
    "empty-affinity-stays": (placement(policy=FIXED | {"affinity": {}}), ["refused-policy"]),
    "empty-type-is-defaulted": (placement(policy={"placementType": ""}), []),
    "bad-toleration": (placement(policy={"tolerations": [{"key": "a b", "value": "c d"}]}), ["refused-toleration"] * 2),
    "config-without-ssa": (placement(strategy={"applyStrategy": {"serverSideApplyConfig": {}}}), ["refused-strategy"]),
    "mirror-to-nowhere": (placement(strategy={"reportBackStrategy": {"type": "Mirror"}}), ["refused-strategy"]),
    "delete-strategy-in-v1": (placement(version="v1", strategy={"deleteStrategy": {}}), ["refused-unknown-field"]),
    "two-namespaces-one-opened": (selecting(OPENED, NAMESPACE | {"name": "b"}), ["refused-selector"]),
    "status-in-two-namespaces": (
        selecting(NAMESPACE, NAMESPACE, statusReportingScope="NamespaceAccessible"),
        ["refused-selector"],
    ),
    "name-and-labels": (selecting(NAMESPACE | {"labelSelector": {}}), ["refused-selector"]),
    "core-as-group": (selecting(NAMESPACE | {"group": "core"}), ["refused-selector"]),
    "unserved-version": (selecting(NAMESPACE | {"version": "v2"}), ["refused-selector"]),
    "nodes": (selecting(NAMESPACE | {"kind": "Node"}), ["refused-selector"]),
    "custom-kind": (selecting(WIDGET), ["kind-unknown"]),
    "namespaced-is-only-warned": (
        namespaced_placement(strategy={"type": "External", "rollingUpdate": {}}),
        ["placement-unchecked"],
    ),
    "approval-with-wait": (strategy(afterStageTasks=[{"type": "Approval", "waitTime": "1m"}]), ["refused-task"]),
    "alpha-has-no-task-rules": (strategy("v1alpha1", afterStageTasks=[{"type": "TimedWait"}]), []),
    "line-break-after-name": (strategy(name="prod\n"), ["refused-value"]),
    "true-is-not-one": (strategy(maxConcurrency=True), ["refused-type"]),
    "null-label-widens-stage": (strategy(labelSelector={"matchLabels": {"env": None}}), ["label-without-value"]),
    "strategy-has-no-status": (strategy() | {"status": {}}, ["refused-unknown-field"]),
    "alpha-run-needs-index": (run(version="v1alpha1"), ["refused-missing-field"]),
    "alpha-run-long-name": (run("r" * 100, "v1alpha1", resourceSnapshotIndex="0"), []),
    "remove-with-null": (override(patches=[PATCH | {"op": "remove", "value": None}]), []),
    "remove-with-false": (override(patches=[PATCH | {"op": "remove", "value": False}]), ["refused-patch"]),
    "whole-metadata": (override(patches=[PATCH | {"path": "/metadata"}]), ["refused-patch"]),
    "blank-segment": (override(patches=[PATCH | {"path": "/data/ "}]), ["refused-patch"]),
    "override-by-label": (cluster_override(NAMESPACE | {"labelSelector": {}}), ["refused-selector"]),
    "taint-value": (cluster(taints=[{"key": "a", "value": "b c", "effect": "NoSchedule"}]), ["refused-taint"]),
    "eviction-has-no-v1": (changed(eviction(), "apiVersion", "placement.kubernetes-fleet.io/v1"), ["refused-kind"]),
    "empty-envelope": (FULL[10] | {"data": {}}, ["refused-value"]),
}


@pytest.mark.parametrize(("body", "expected"), CASES.values(), ids=CASES)
def test_one_object(body, expected):
    assert codes(admitted(body)) == expected


def test_the_samples_are_valid():
    admission = admitted(*FULL)
    assert (codes(admission), len(admission.fleet), len(admission.workloads)) == (["hub-made-object"], 10, 3)


@pytest.mark.parametrize(("scope", "expected"), [("Cluster", []), ("Namespaced", ["refused-selector"])])
def test_a_crd_in_git_gives_the_scope(scope, expected):
    admission = admitted(selecting(WIDGET), workload("example.com/v1", "Widget"), crd(scope))
    assert codes(admission) == expected
    (key,) = (key for key in admission.workloads if key.kind == "Widget")
    assert key.namespace == ("default" if scope == "Namespaced" else "")


def test_the_webhook_creates_a_cluster_placements_parents_only():
    stored, namespaced = only(admitted(placement())).stored, only(admitted(namespaced_placement())).stored
    assert (stored.spec.policy.placement_type, stored.spec.strategy.rolling_update.max_surge) == ("PickAll", "25%")
    assert (stored.apply_strategy.type, stored.metadata.generation) == ("ClientSideApply", 1)
    assert (namespaced.spec.policy, namespaced.spec.strategy, namespaced.history_limit) == (None, None, 10)


@pytest.mark.parametrize(
    ("body", "refused_until", "accepted_from"),
    [
        pytest.param(run(state="Run"), "v0.1.2", "v0.2", id="state"),
        pytest.param(run(), "v0.0.1", "v0.1", id="no-index"),
        pytest.param(run(version="v1"), "v0.2", "v0.2.1-alpha", id="run-in-v1"),
        pytest.param(override(), "v0.0.1", "v0.1", id="override-in-v1beta1"),
        pytest.param(namespaced_placement(), "v0.0.1", "v0.1", id="namespaced-placement"),
        pytest.param(placement(version="v1", strategy={"type": "External"}), "v0.2.2", "v0.3.0", id="external-in-v1"),
        pytest.param(selecting(OPENED, SETTINGS), "v0.2.2", "v0.3.0", id="namespace-with-selectors"),
        pytest.param(placement(policy={"placementType": "PickFixed"}), "v0.3.1", "latest", id="empty-pick-fixed"),
        pytest.param(strategy(maxConcurrency=2), "v0.0.1", "v0.1", id="concurrency"),
    ],
)
def test_what_newer_hubs_accept(body, refused_until, accepted_from):
    assert admitted(body, hub_version=refused_until).refused
    assert codes(admitted(body, hub_version=accepted_from)) == []


@pytest.mark.parametrize(
    ("body", "accepted_until", "refused_from"),
    [
        pytest.param(run("r" * 64), "v0.1.2", "v0.2", id="long-run-name"),
        pytest.param(run(state="Execute"), "v0.1.2", "v0.2", id="old-state"),
        pytest.param(strategy(maxConcurrency=0), "v0.1", "v0.1.1", id="no-concurrency"),
        pytest.param(
            strategy(afterStageTasks=[{"type": "TimedWait", "waitTime": "05m"}]), "v0.3.1", "latest", id="05m"
        ),
        pytest.param(requiring("Above 1"), "v0.3.1", "latest", id="operator"),
        pytest.param(namespaced_placement(policy={"placementType": "PickN"}), "v0.3.1", "latest", id="no-number"),
    ],
)
def test_what_newer_hubs_refuse(body, accepted_until, refused_from):
    assert not admitted(body, hub_version=accepted_until).refused
    assert admitted(body, hub_version=refused_from).refused


@pytest.mark.parametrize(
    ("policy", "dependant", "expected"),
    [
        pytest.param({}, budget(maxUnavailable=1), ["refused-budget"], id="pick-all-max"),
        pytest.param({}, budget(minAvailable="5%"), ["refused-budget"], id="pick-all-percentage"),
        pytest.param({}, budget(minAvailable=5), [], id="pick-all-number"),
        pytest.param(PICK_ONE, budget(maxUnavailable="5%"), [], id="pick-n"),
        pytest.param(FIXED, eviction(), ["refused-eviction"], id="evict-fixed"),
    ],
)
def test_budgets_and_evictions_see_their_placement(policy, dependant, expected):
    parent = placement(policy=policy)
    hub = hub_with(parent)
    assert codes(admitted(dependant, parent)) == codes(admitted(dependant, hub=hub)) == expected
    assert codes(admitted(dependant, hub=hub, removed=[each.key for each in hub.objects()])) == []
    assert codes(admitted(dependant, parent, hub=hub_with(dependant))) == [], "what the hub has is not checked again"


@pytest.mark.parametrize("names", ["ab", "ba"])
def test_two_overrides_cannot_select_one_object(names):
    admission = admitted(*map(override, names))
    assert (codes(admission), [key.name for key in admission.refused]) == (["refused-override"], ["b"])
    assert "ResourceOverride/shop/a" in admission.findings[0].message


def test_the_override_on_the_hub_keeps_its_object():
    admission = admitted(override("a"), override("b", patches=[PATCH] * 2), hub=hub_with(override("b")))
    assert [key.name for key in admission.refused] == ["a"]


def test_overrides_in_other_namespaces_or_selection_scopes_do_not_clash():
    elsewhere = changed(override(), "metadata.namespace", "other")
    narrower = cluster_override(NAMESPACE | {"selectionScope": "NamespaceOnly"}, name="b")
    assert codes(admitted(override(), elsewhere, cluster_override(NAMESPACE), narrower)) == []


def test_handing_an_object_over_depends_on_the_order():
    hub = hub_with(override("old"))
    removed = [each.key for each in hub.objects()]
    moved = admitted(override("new"), override("old", selectors=[SETTINGS | {"name": "b"}]), hub=hub)
    assert (codes(moved), moved.refused) == (["override-handover"], {})
    assert codes(admitted(override("new"), hub=hub, removed=removed)) == ["override-handover"]
    assert codes(admitted(override("new"), hub=hub)) == ["refused-override"]


def test_a_namespace_holds_a_hundred_overrides():
    many = [override(f"o{index:03}", selectors=[SETTINGS | {"name": str(index)}]) for index in range(101)]
    assert [key.name for key in admitted(*many).refused] == ["o100"]
    assert [key.name for key in admitted(many[0], hub=hub_with(*many[1:])).refused] == ["o000"]


def test_a_kind_that_the_hub_is_told_to_skip_cannot_be_selected():
    body = selecting({"group": "storage.k8s.io", "version": "v1", "kind": "StorageClass"})
    assert codes(admitted(body)) == codes(admitted(body, allowed_propagating_apis=("storage.k8s.io/v1",))) == []
    assert codes(admitted(body, skipped_propagating_apis=("storage.k8s.io",))) == ["refused-selector"]
    assert codes(admitted(body, allowed_propagating_apis=("v1/Namespace",))) == ["refused-selector"]
