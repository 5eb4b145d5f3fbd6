"""Merging into the hub's objects, and the rules on updates."""

import pytest

from reconciler.api import names
from reconciler.api.hub import Hub
from reconciler.api.masked_hub import mask_content
from tests.planner.admission.samples import (
    FULL,
    GONE,
    PATCH,
    SETTINGS,
    admitted,
    changed,
    cluster,
    codes,
    edited,
    eviction,
    hub_with,
    namespaced_placement,
    only,
    override,
    placement,
    run,
    strategy,
)

EXTERNAL = {"type": "External"}
FLEET = FULL[:9]


@pytest.mark.parametrize("annotated", [True, False])
@pytest.mark.parametrize("body", [*FLEET, placement(), namespaced_placement(), run()], ids=lambda body: body["kind"])
def test_applying_again_changes_nothing(body, annotated):
    each = only(admitted(body, hub=hub_with(body, annotated=annotated)))
    assert each.stored is each.previous


@pytest.mark.parametrize(
    ("body", "path", "value"),
    [
        pytest.param(run(), "spec.resourceSnapshotIndex", "", id="index-written-with-the-finalizer"),
        pytest.param(
            namespaced_placement(policy={"tolerations": []}),
            "spec.policy",
            {"placementType": "PickAll"},
            id="empty-list-dropped",
        ),
        pytest.param(
            placement(strategy={"deleteStrategy": {}}), "spec.strategy.deleteStrategy", GONE, id="placement-in-v1"
        ),
        pytest.param(cluster(deleteOptions={}), "spec.deleteOptions", GONE, id="cluster-in-v1"),
        pytest.param(strategy("v1alpha1"), "spec.stages.0.maxConcurrency", GONE, id="strategy-in-v1alpha1"),
        pytest.param(run(), "spec.state", GONE, id="run-in-v1alpha1"),
        pytest.param(run(), "spec.state", "Run", id="started-by-hand"),
    ],
)
@pytest.mark.parametrize("annotated", [True, False])
def test_how_the_hub_rewrote_or_exported_it_is_no_change(body, path, value, annotated):
    each = only(admitted(body, hub=edited(hub_with(body, annotated=annotated), path, value)))
    assert each.stored is each.previous


def test_a_state_that_the_export_left_out_comes_from_git():
    body = run(state="Run", resourceSnapshotIndex="0")
    stored = only(admitted(body, hub=edited(hub_with(body), "spec.state", GONE))).stored
    assert (stored.spec.state, stored.metadata.generation) == ("Run", 1)


@pytest.mark.parametrize("annotated", [True, False])
@pytest.mark.parametrize(
    ("old", "new"),
    [
        pytest.param(placement(revisionHistoryLimit=3), placement(), id="field-removed"),
        pytest.param(strategy(sortingLabelKey="a"), strategy(), id="field-removed-in-a-list"),
        pytest.param(
            override(patches=[PATCH | {"value": 1}]), override(patches=[PATCH | {"value": True}]), id="1-true"
        ),
    ],
)
def test_a_change_of_spec_raises_the_generation(old, new, annotated):
    stored = only(admitted(new, hub=hub_with(old, annotated=annotated))).stored
    assert (stored.spec, stored.metadata.generation) == (only(admitted(new)).stored.spec, 2)


def test_git_undoes_an_edit_made_by_hand():
    hub = edited(hub_with(strategy()), "spec.stages.0.maxConcurrency", 9)
    assert only(admitted(strategy(), hub=hub)).stored.spec.stages[0].max_concurrency == 1


def labelled_by_others(annotated):
    hub = hub_with(cluster({"env": "prod", "old": "x"}), annotated=annotated)
    hub = edited(hub, ("metadata", "labels", names.MEMBER_NAME), "east")
    return edited(edited(hub, "metadata.labels.region", "eu"), "status", {"properties": {"nodes": {"value": "3"}}})


def test_a_cluster_keeps_its_status_and_the_labels_of_others():
    each = only(admitted(cluster({"env": "canary"}), hub=labelled_by_others(True)))
    assert each.stored.labels == {"env": "canary", "region": "eu", names.MEMBER_NAME: "east"}
    assert (each.stored.status.properties["nodes"].value, each.stored.metadata.generation) == ("3", 1)


def test_dropping_the_whole_map_deletes_the_labels_of_others_too():
    assert only(admitted(cluster(), hub=labelled_by_others(True))).stored.labels == {names.MEMBER_NAME: "east"}


def test_without_the_annotation_a_kept_label_is_named():
    hub = edited(labelled_by_others(False), ("metadata", "labels", "kustomize.toolkit.fluxcd.io/name"), "fleet")
    admission = admitted(cluster({"env": "prod"}), hub=hub)
    assert codes(admission) == ["owner-unknown"]
    assert "label old, label region beyond" in admission.findings[0].message


def test_without_the_annotation_the_base_branch_tells_what_git_owned():
    before = admitted(cluster({"env": "prod", "old": "x"}))
    admission = admitted(cluster({"env": "prod"}), hub=labelled_by_others(False), before=before)
    assert (sorted(only(admission).stored.labels), codes(admission)) == (["env", names.MEMBER_NAME, "region"], [])


@pytest.mark.parametrize("annotated", [True, False])
def test_a_masked_value_counts_as_unchanged(annotated):
    body = override(selectors=[SETTINGS | {"kind": "Secret"}], patches=[PATCH | {"value": {"pin": "NDI0Mg=="}}])
    hub = Hub.of(map(mask_content, hub_with(body, annotated=annotated).objects()))
    assert "NDI0Mg" not in repr(hub.overrides)

    each = only(admitted(body, hub=hub))
    moved = only(admitted(changed(body, "spec.policy.overrideRules.0.jsonPatchOverrides.0.path", "/data/b"), hub=hub))

    assert each.stored is each.previous
    assert moved.stored.metadata.generation == 2
    assert "NDI0Mg" in repr(moved.stored.spec)


@pytest.mark.parametrize("annotated", [True, False])
def test_going_external_must_remove_the_defaulted_rolling_update(annotated):
    hub = hub_with(placement(), annotated=annotated)
    assert codes(admitted(placement(strategy=EXTERNAL), hub=hub)) == ["refused-strategy"]
    assert only(admitted(placement(strategy=EXTERNAL | {"rollingUpdate": None}), hub=hub)).stored.is_external


PICK_ONE = {"placementType": "PickN", "numberOfClusters": 1}
GPU = {"key": "gpu", "operator": "Exists"}
UPDATES = {
    "policy-removed": (namespaced_placement(policy={}), namespaced_placement(), False),
    "namespaced-gains-any-policy": (namespaced_placement(), namespaced_placement(policy=PICK_ONE), True),
    "cluster-placement-gains-pick-n": (placement(), placement(policy=PICK_ONE), False),
    "pick-all-left-out": (placement(policy={"placementType": "PickAll"}), placement(), True),
    "toleration-added": (placement(policy={}), placement(policy={"tolerations": [GPU]}), True),
    "toleration-edited": (
        placement(policy={"tolerations": [GPU]}),
        placement(policy={"tolerations": [GPU | {"effect": "NoSchedule"}]}),
        False,
    ),
    "index-removed": (run(resourceSnapshotIndex="0"), run(), True),
    "eviction-redirected": (eviction(), eviction(clusterName="west"), False),
    "override-rebound": (override(placement={"name": "a"}), override(placement={"name": "b"}), False),
    "alpha-override-rebound": (override(placement={"name": "a"}), override(version="v1alpha1"), True),
}


@pytest.mark.parametrize(("old", "new", "accepted"), UPDATES.values(), ids=UPDATES)
def test_update(old, new, accepted):
    assert codes(admitted(new)) == [], "a new object is exempt"
    assert codes(admitted(new, hub=hub_with(old))) == ([] if accepted else ["refused-update"])


def test_an_index_cannot_be_added_once_the_hub_has_seen_the_run():
    hub = edited(hub_with(run()), "spec.resourceSnapshotIndex", "")
    assert codes(admitted(run(resourceSnapshotIndex="1"), hub=hub)) == ["refused-update"]


def test_older_hubs_let_a_placement_leave_external():
    hub, new = hub_with(placement(strategy=EXTERNAL)), placement(strategy={"type": "RollingUpdate"})
    assert codes(admitted(new, hub=hub, hub_version="v0.1.2")) == []
    assert codes(admitted(new, hub=hub, hub_version="v0.2")) == ["refused-update"]


def test_an_invalid_placement_on_the_hub_cannot_be_repaired():
    body = placement(policy={"placementType": "PickFixed", "clusterNames": ["a"]})
    hub = edited(hub_with(body), "spec.policy.clusterNames", ["a", "a"])
    assert codes(admitted(body, hub=hub)) == ["refused-update"]
    assert codes(admitted(body, hub=edited(hub, "metadata.deletionTimestamp", "2026-01-01T00:00:00Z"))) == []


def test_the_guard_rail_is_a_warning():
    managed = changed(cluster(), "metadata.annotations", {"fleet.azure.com/id": "1"})
    assert codes(admitted(managed, hub=hub_with(cluster()))) == ["guard-rail"]
