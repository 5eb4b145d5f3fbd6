"""Each trap has a finding on the line that causes it, and its way out has none."""

import copy

import pytest
import yaml

from tests.planner.members.fleets import SETTINGS, Change
from tests.support import gitrepos
from tests.support.scenario import API

PLACEMENT = "ClusterResourcePlacement"


def only(report, code):
    (found,) = (each for each in report.findings if each.code == code)
    return found


def line(change, found):
    return (change.repo / found.at.file).read_text().splitlines()[found.at.line - 1].strip()


def codes(report):
    return {each.code for each in report.findings}


def strategy(change):
    return change.find(PLACEMENT)["spec"]["strategy"]


def add(change, kind, name, spec, api=API):
    change.documents.append({"apiVersion": api, "kind": kind, "metadata": {"name": name}, "spec": spec})


def edit_export(change, kind, edit):
    """Commits the edit of each exported object of the kind, and drops the Works."""
    gitrepos.git(change.repo, "checkout", "--", ".")
    (change.repo / "hub/works.yaml").unlink(missing_ok=True)
    export = yaml.safe_load((change.repo / "hub/export.yaml").read_text())
    for body in (each for each in export["items"] if each["kind"] == kind):
        edit(body)
    gitrepos.commit(change.repo, {"hub/export.yaml": yaml.safe_dump(export)})


@pytest.mark.parametrize(
    ("case", "code", "text", "hint"),
    [
        ("stale/relabel", "work-not-rewritten", "region: ap", "reconciler release shop"),
        ("stale/override-recreated", "work-not-rewritten", "name: v3", "the run to use instead"),
        ("stale/relabel-into-override", "rollout-not-triggered", "env: prod", "annotate a placed object"),
        ("rolling/unbound-override", "rollout-not-triggered", "spec:", "placement: {name: shop}"),
        ("rolling/none-unavailable", "rollout-stalls", "maxUnavailable: 0", "raise maxUnavailable"),
        ("rolling/no-room", "rollout-stalls", "maxSurge: 0", "raise maxSurge"),
        ("rolling/short", "rollout-stalls", "policy:", "no more clusters"),
        ("external/override-deleted", "override-still-listed", "type: External", "another name"),
        ("works/envelope-renamed", "object-recreated", "name: more", "keep it in envelope shop/extras"),
        ("works/split", "object-recreated", "resourceSelectors:", "800 KB"),
        ("owners/two-placements", "object-has-owner", "resourceSelectors:", "out of placement again"),
        ("owners/plain-and-enveloped", "object-has-owner", "data:", "out of envelope shop/extras"),
        ("namespaces/missing", "member-lacks-namespace", "policy:", "place Namespace/shop"),
        ("namespaces/pulled-away", "member-lacks-namespace", "affinity:", "keep Namespace/shop"),
        ("apply/report-diff-ends", "apply-strategy-at-once", "type: ClientSideApply", "External"),
        ("apply/report-diff-content", "only-compared", "type: ReportDiff", "ClientSideApply"),
    ],
)
def test_a_recorded_trap_has_its_line_and_its_way_out(tmp_path, case, code, text, hint):
    change = Change(case, tmp_path)
    report = change.review()
    found = only(report, code)
    assert line(change, found) == text
    assert hint in found.hint
    assert found.severity == "note" or report.outcome != "fine"


@pytest.mark.parametrize("case", ["image", "new-placement", "override", "override-deleted", "object-removed"])
def test_an_ordinary_change_has_no_finding(tmp_path, case):
    assert not Change(f"ordinary/{case}", tmp_path).review().findings


def test_what_is_only_compared_is_not_said_to_ship_or_go(tmp_path):
    verdict = Change("apply/report-diff-content", tmp_path).review().verdict
    assert verdict == "Merging changes what shop compares, and applies none of it"


def test_an_envelopes_long_name_is_an_error(tmp_path):
    change = Change("works/envelope-edited", tmp_path)
    change.find("ResourceEnvelope")["metadata"]["name"] = "e" * 64
    found = only(change.review(), "envelope-name-too-long")
    assert (found.severity, line(change, found)) == ("error", "name: " + "e" * 64)


def test_two_entries_for_one_object_are_named(tmp_path):
    change = Change("works/envelope-edited", tmp_path)
    data = change.find("ResourceEnvelope")["data"]
    data["twin.yaml"] = copy.deepcopy(next(iter(data.values())))
    assert line(change, only(change.review(), "envelope-entry-twice")) == "twin.yaml:"


def test_an_entry_without_a_name_is_refused_by_members(tmp_path):
    change = Change("works/envelope-edited", tmp_path)
    del next(iter(change.find("ResourceEnvelope")["data"].values()))["metadata"]["name"]
    assert "member-refuses" in codes(change.review())


@pytest.mark.parametrize(("image", "warns"), [("example.com/web:2", True), ("example.com/web:1.0", False)])
def test_content_beside_a_switch_to_external_may_ship_without_stages(tmp_path, image, warns):
    change = Change("ordinary/image", tmp_path)
    change.set_image(image)
    change.find(PLACEMENT)["spec"]["strategy"] = {"type": "External"}
    assert ("ships-without-stages" in codes(change.review())) is warns


@pytest.mark.parametrize(("name", "joins"), [("c" * 50, True), ("c" * 51, False), ("eu.1", False)])
def test_a_cluster_joins_only_if_its_name_fits_a_namespace(tmp_path, name, joins):
    change = Change("ordinary/image", tmp_path)
    member = change.find("MemberCluster")
    add(change, "MemberCluster", name, copy.deepcopy(member["spec"]), member["apiVersion"])
    report = change.review()
    assert ("cluster-never-joins" not in codes(report)) is joins
    assert any(name in each.clusters for each in report.plan.placements.values()) is joins


@pytest.mark.parametrize(("gates", "notes"), [([], True), ([{"type": "Approval"}], False)])
def test_a_stage_of_untracked_kinds_proves_nothing_without_a_gate(tmp_path, gates, notes):
    change = Change("external/first-run", tmp_path)
    change.documents = [body for body in change.documents if body["kind"] not in ("Deployment", "ResourceOverride")]
    change.documents.append(
        {"apiVersion": "example.com/v1", "kind": "Db", "metadata": {"name": "d", "namespace": "shop"}}
    )
    regions = [{"name": name, "labelSelector": {"matchLabels": {"region": name}}} for name in ("eu", "us")]
    change.find("ClusterStagedUpdateStrategy")["spec"]["stages"] = [regions[0] | {"afterStageTasks": gates}, regions[1]]
    assert ("stage-proves-nothing" in codes(change.review())) is notes


@pytest.mark.parametrize(("length", "is_stuck"), [(63, False), (64, True)])
def test_an_older_hub_cannot_ask_approval_for_a_run_with_a_long_name(tmp_path, length, is_stuck):
    change = Change("external/first-run", tmp_path, settings=SETTINGS + "hubVersion: v0.1.2\n")
    run = change.find("ClusterStagedUpdateRun")
    run["metadata"]["name"] = "r" * length
    del run["spec"]["state"]
    change.find("ClusterStagedUpdateStrategy")["spec"]["stages"][0]["afterStageTasks"] = [{"type": "Approval"}]
    assert ("approval-name-too-long" in codes(change.review())) is is_stuck


def failing_on_canary(change, kind, group, name, reason):
    def edit(binding):
        if binding["spec"]["targetCluster"] == "canary-1":
            conditions = binding["status"]["conditions"]
            del conditions[[each["type"] for each in conditions].index("Applied") + 1 :]
            conditions[-1] |= {"status": "False", "reason": "NotAllWorkHaveBeenApplied"}
            target = {"group": group, "version": "v1", "kind": kind, "namespace": "shop", "name": name}
            binding["status"]["failedPlacements"] = [target | {"condition": conditions[-1] | {"reason": reason}}]

    edit_export(change, "ClusterResourceBinding", edit)


def guarded(change, **apply):
    """The placement has had this apply strategy all along."""
    strategy(change)["applyStrategy"] = apply
    edit_export(change, PLACEMENT, lambda body: body["spec"]["strategy"]["applyStrategy"].update(apply))
    edit_export(change, "ClusterResourceBinding", lambda body: body["spec"]["applyStrategy"].update(apply))


def test_a_changed_manifest_overwrites_drift(tmp_path):
    change = Change("ordinary/image", tmp_path)
    guarded(change, whenToApply="IfNotDrifted")
    failing_on_canary(change, "Deployment", "apps", "web", "FoundDrifts")
    assert "Deployment/shop/web on canary-1" in only(change.review(), "drift-overwritten").message


def test_drift_in_another_object_holds_the_rolling_update_up(tmp_path):
    change = Change("ordinary/image", tmp_path)
    guarded(change, whenToApply="IfNotDrifted")
    failing_on_canary(change, "ConfigMap", "", "settings", "FoundDrifts")
    report = change.review()
    assert "drift-overwritten" not in codes(report)
    assert "undo the edit of ConfigMap/shop/settings on canary-1" in only(report, "rollout-stalls").hint


def test_taking_over_what_is_there_is_noted(tmp_path):
    change = Change("ordinary/image", tmp_path)
    guarded(change, whenToTakeOver="Never")
    failing_on_canary(change, "ConfigMap", "", "settings", "NotTakenOver")
    assert "set `whenToTakeOver: Always`" in only(change.review(), "rollout-stalls").hint
    strategy(change)["applyStrategy"]["whenToTakeOver"] = "Always"
    assert "ConfigMap/shop/settings on canary-1" in only(change.review(), "object-taken-over").message


@pytest.mark.parametrize(
    ("image", "least", "outcome"),
    [
        pytest.param("example.com/web:2", 3, "is blocked for good", id="a-wave-takes-the-last-room"),
        pytest.param("example.com/web:2", 4, "goes through", id="no-budget-while-updated"),
        pytest.param("example.com/web:2", 1, None, id="room-for-both"),
        pytest.param("example.com/web:1.0", 3, None, id="no-rolling-update"),
    ],
)
def test_an_eviction_beside_a_rolling_update(tmp_path, image, least, outcome):
    change = Change("ordinary/image", tmp_path)
    change.set_image(image)
    add(change, "ClusterResourcePlacementDisruptionBudget", "shop", {"minAvailable": least})
    add(change, "ClusterResourcePlacementEviction", "out", {"placementName": "shop", "clusterName": "staging-1"})
    races = [each.message for each in change.review().findings if each.code == "eviction-races-rollout"]
    assert [outcome in message for message in races] == [True] * bool(outcome)
