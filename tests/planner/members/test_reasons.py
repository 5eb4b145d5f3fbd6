"""Why members end up as they do, and how the commands tell it."""

import copy

import pytest

from reconciler.api.meta import Ref
from reconciler.model.members import Health, Limits, Obstacle, Refusal, WorkName
from tests.planner.members.fleets import Change
from tests.support.cli import run, run_json

ALL = ("canary-1", "prod-eu", "prod-us", "staging-1")
# With the hub's delays, all of a change is there before its workloads roll out.
AT_ONCE = "staleAfter: 0s\n"


def rollout_of(report):
    (rollout,) = report.plan.members.rollouts.values()
    return rollout


def codes(report):
    return sorted(finding.code for finding in report.findings if finding.severity != "note")


def shipments(report):
    return [(shipment.when, shipment.is_held_back, shipment.clusters) for shipment in report.shipments]


@pytest.mark.parametrize(("limit", "sizes"), [(1, [1, 1, 1, 1]), ("26%", [2, 2]), (3, [3, 1]), ("100%", [4])])
def test_a_rolling_update_takes_clusters_by_name_within_its_limit(tmp_path, limit, sizes):
    change = Change("ordinary/image", tmp_path, settings=AT_ONCE)
    change.limit(maxUnavailable=limit)
    rollout = rollout_of(change.review())
    assert [len(wave.updated) for wave in rollout.waves] == sizes
    assert tuple(cluster for wave in rollout.waves for cluster in wave.updated) == ALL
    assert rollout.stall is None


def test_with_room_to_surge_a_move_adds_before_it_removes(tmp_path):
    change = Change("rolling/no-room", tmp_path)
    change.limit(maxSurge=1)
    rollout = rollout_of(change.review())
    assert [(wave.added, wave.removed) for wave in rollout.waves] == [(("prod-us",), ()), ((), ("prod-eu",))]
    assert rollout.limits == Limits(target=1, picked=1, max_unavailable=0, max_surge=1)


@pytest.mark.parametrize(
    ("case", "obstacle", "waiting", "code"),
    [
        ("rolling/none-unavailable", Obstacle.NONE_UNAVAILABLE, ALL, "rollout-stalls"),
        ("rolling/short", Obstacle.SHORT, ALL, "rollout-stalls"),
        ("rolling/no-room", Obstacle.NO_ROOM, ("prod-eu", "prod-us"), "rollout-stalls"),
        ("rolling/unbound-override", Obstacle.ASLEEP, ("prod-eu", "prod-us"), "rollout-not-triggered"),
        ("owners/plain-and-enveloped", Obstacle.UNREADY, ALL[1:], "rollout-stalls"),
    ],
)
def test_a_stall_has_its_reason_and_is_not_promised(tmp_path, case, obstacle, waiting, code):
    report = Change(case, tmp_path).review()
    stall = rollout_of(report).stall
    assert (stall.obstacle, stall.waiting) == (obstacle, waiting)
    assert code in codes(report)
    assert {when for when, _, _ in shipments(report)} == {"not-yet"}


def test_a_failed_cluster_is_repaired_outside_the_limits(tmp_path):
    first, *rest = rollout_of(Change("rolling/mended", tmp_path).review()).waves
    assert (first.updated, first.repaired, len(rest)) == (("canary-1",), ("canary-1",), 3)


def test_a_broken_release_stays_broken_wherever_it_goes(tmp_path):
    change = Change("rolling/mended", tmp_path)
    change.set_image("example.com/web:broken")
    change.limit(maxUnavailable=2)
    stall = rollout_of(change.review()).stall
    assert stall.unready == {"canary-1": Health.NOT_AVAILABLE, "prod-eu": Health.NOT_AVAILABLE}
    assert stall.waiting == ("prod-us", "staging-1")


def test_a_second_owner_is_told_the_first(tmp_path):
    failures = Change("owners/two-placements", tmp_path).review().plan.members.failures
    assert {(failure.why, failure.rival) for failure in failures} == {(Refusal.OWNED, WorkName(Ref("", "shop")))}


@pytest.mark.parametrize(("gated", "changed"), [(True, 1), (False, 2)], ids=["workloads first", "all at once"])
def test_a_relabel_rides_only_with_a_snapshot_that_comes_after_it(tmp_path, gated, changed):
    change = Change("stale/relabel", tmp_path, **({} if gated else {"settings": AT_ONCE}))
    change.set_image("example.com/web:7")
    report = change.review()
    assert max(len(effects.changed) for effects in report.plan.members.effects) == changed
    assert codes(report) == ["work-not-rewritten"] * gated
    assert shipments(report) == [("on-merge", False, ALL), *[("not-yet", True, ("prod-us",))] * gated]


def test_an_object_that_overrides_make_invalid_fails_and_keeps_its_version(tmp_path):
    change = Change("ordinary/override", tmp_path)
    (rule,) = change.find("ResourceOverride")["spec"]["policy"]["overrideRules"]
    rule["jsonPatchOverrides"] = [{"op": "replace", "path": "/spec/replicas", "value": -1}]
    report = change.review()
    ((failure, clusters),) = report.plan.members.failures.items()
    assert (failure.why, clusters, "member-refuses" in codes(report)) == (Refusal.INVALID, ("prod-eu",), True)
    assert report.plan.members.holdings("prod-eu")[failure.object].body["spec"]["replicas"] == 2


def test_an_export_without_works_is_said_to_hide_stale_ones(tmp_path):
    def assumed(works):
        plan = Change("stale/rides-along", tmp_path / str(works), works=works).review().plan
        return any("those of shop hold" in assumption for assumption in plan.assumptions)

    assert (assumed(True), assumed(False)) == (False, True)


def test_a_recreated_claim_leads_the_verdict_and_needs_one_line(tmp_path):
    where = ("--repo", Change("works/into-envelope", tmp_path).write(), "--base", "main")
    failed = run("plan", *where, "-o", "markdown")
    assert failed.exit_code == 1
    assert failed.stdout.startswith("### ❌ 4 clusters delete and recreate PersistentVolumeClaim/shop/data")
    assert run("plan", *where, "--allow", "placement-removes-data:shop").exit_code == 0


def test_a_custom_resource_fails_where_its_crd_is_not_placed(tmp_path):
    change = Change("ordinary/new-placement", tmp_path)
    names = {"kind": "Widget", "plural": "widgets"}
    version = {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": {"type": "object"}}}
    spec = {"group": "example.com", "names": names, "scope": "Namespaced", "versions": [version]}
    crd = {"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "spec": spec}
    widget = {"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": "w", "namespace": "shop"}}
    crds = copy.deepcopy(change.find("ClusterResourcePlacement")) | {"metadata": {"name": "crds"}}
    selector = {"group": "apiextensions.k8s.io", "version": "v1", "kind": crd["kind"], "name": "widgets.example.com"}
    crds["spec"].update(
        resourceSelectors=[selector], policy={"placementType": "PickFixed", "clusterNames": ["prod-eu"]}
    )
    change.documents += [crd | {"metadata": {"name": selector["name"]}}, widget, crds]
    ((failure, clusters),) = change.review().plan.members.failures.items()
    assert (failure.why, failure.object.kind, clusters) == (Refusal.NO_CRD, "Widget", ("canary-1", *ALL[2:]))


def test_an_envelope_with_a_long_name_keeps_all_works_from_being_written(tmp_path):
    change = Change("works/envelope-renamed", tmp_path)
    change.find("ResourceEnvelope")["metadata"]["name"] = "x" * 64
    report = change.review()
    assert "envelope-name-too-long" in codes(report)
    assert not report.plan.members.effects


@pytest.mark.parametrize("base", [(), ("--base", "main")], ids=["work tree", "merge"])
def test_render_prints_all_that_a_cluster_holds(tmp_path, base):
    where = ("--repo", Change("namespaces/missing", tmp_path).write(), *base)
    code, listing = run_json("render", "--cluster", "canary-1", *where)
    kinds = [body["kind"] for body in listing["items"]]
    assert (code, listing["kind"], kinds) == (0, "List", ["Namespace", "PersistentVolumeClaim", "Deployment"])
    lacking = run("render", "--cluster", "prod-eu", *where)
    assert "items: []" in lacking.stdout
    assert "fail to apply on prod-eu" in lacking.stderr
    assert "Did you mean prod-eu?" in run("render", "--cluster", "prod-e", *where).stderr


def test_a_plan_without_a_base_has_members_too(tmp_path):
    (group,) = run_json("plan", "--repo", Change("ordinary/override", tmp_path).write())[1]["members"]
    empty = {"added": [], "removed": [], "recreated": [], "failing": []}
    assert group == {"clusters": ["prod-eu", "prod-us"], "changed": ["Deployment/shop/web"], **empty}
