"""Each way in which an initialized run aborts, and what it waits for when it does not."""

import copy
import json
import subprocess

import pytest

from reconciler.model.codes import CODES
from reconciler.model.findings import Severity
from reconciler.planner.updaterun.failures import cause_in
from tests.support.recordings import cases
from tests.support.scenario import Scenario, codes, condition, only, outcome, recorded, ref

RUN = "shop-1-0"


@pytest.fixture
def shop():
    """In stage prod, where only prod-us is still updating."""
    return Scenario("lifecycle/04-prod-unavailable")


def status(shop):
    return shop.hub("UpdateRun")["status"]


def prod_us(shop):
    return status(shop)["stagesStatus"][2]["clusters"][1]


def set_state(shop, state):
    shop.drop_from_git("UpdateRun")
    shop.hub("UpdateRun")["spec"]["state"] = state


def leaving_binding(shop, name="shop-gone"):
    binding = copy.deepcopy(shop.binding("prod-us"))
    binding["metadata"]["name"] = name
    binding["spec"].update(targetCluster="gone", state="Unscheduled")
    shop.items.append(binding)


def in_delete_stage(shop, *conditions):
    prod_us(shop)["conditions"].append(condition("Succeeded"))
    status(shop)["stagesStatus"][2]["conditions"].append(condition("Succeeded"))
    status(shop)["deletionStageStatus"]["clusters"] = [{"clusterName": "gone", "conditions": list(conditions)}]
    leaving_binding(shop)


def two_leaving_bindings(shop):
    in_delete_stage(shop)
    leaving_binding(shop, "shop-gone-too")


def foreign_approval(shop):
    status(shop)["stagesStatus"][2]["beforeStageTaskStatus"] = [{"type": "Approval", "approvalRequestName": "taken"}]
    request = copy.deepcopy(shop.hub("ApprovalRequest"))
    request["metadata"]["name"] = "taken"
    shop.items.append(request)


def stage(shop, index):
    return status(shop)["stagesStatus"][index]


def rewind(shop, *stages):
    """Gives the first stages these conditions."""
    for index, conditions in enumerate(stages):
        stage(shop, index)["conditions"] = conditions


def too_many_updating(shop):
    for cluster in stage(shop, 2)["clusters"]:
        cluster["conditions"] = [condition("Started")]


def failed_delete_stage(shop):
    in_delete_stage(shop)
    status(shop)["deletionStageStatus"]["conditions"] = [condition("Succeeded", "False")]


DONE, ACTIVE, UNTOUCHED = [condition("Succeeded")], [condition("Progressing")], []

ABORTS = {
    "apply-strategy-changed": lambda s: s.git("Placement")["spec"]["strategy"].update(
        applyStrategy={"type": "ReportDiff"}
    ),
    "stage-count-changed": lambda s: status(s)["stagesStatus"].pop(),
    "stage-name-changed": lambda s: stage(s, 0).update(stageName="other"),
    "finished-after-active": lambda s: rewind(s, ACTIVE, DONE),
    "finished-stage-incomplete": lambda s: stage(s, 0)["clusters"][0].pop("conditions"),
    "finished-stage-gap": lambda s: rewind(s, UNTOUCHED, DONE),
    "two-active-stages": lambda s: rewind(s, DONE, ACTIVE),
    "active-stage-gap": lambda s: rewind(s, DONE, UNTOUCHED),
    "concurrency-exceeded": too_many_updating,
    "delete-stage-early": lambda s: status(s)["deletionStageStatus"].update(conditions=ACTIVE),
    "delete-stage-failed": failed_delete_stage,
    "status-strategy-missing": lambda s: status(s).pop("stagedUpdateStrategySnapshot"),
    "status-stages-missing": lambda s: status(s).pop("stagesStatus"),
    "status-delete-stage-missing": lambda s: status(s).pop("deletionStageStatus"),
    "new-cluster-to-delete": leaving_binding,
    "cluster-in-no-stage": lambda s: s.relabel("prod-eu", env="retired"),
    "sorting-label-invalid": lambda s: s.relabel("prod-eu", order="first"),
    "stage-size-changed": lambda s: s.relabel("staging-1", env="canary"),
    "stage-cluster-changed": lambda s: s.relabel("prod-ap", order="1"),
    "binding-preempted": lambda s: s.binding("prod-us")["spec"].update(resourceSnapshotName="shop-1-snapshot"),
    "cluster-failed": lambda s: prod_us(s)["conditions"].append(condition("Succeeded", "False")),
    "approval-mismatch": foreign_approval,
    "state-unsupported": lambda s: set_state(s, "Pause"),
    "delete-cluster-unlisted": two_leaving_bindings,
    "deleted-binding-remains": lambda s: in_delete_stage(s, condition("Started"), condition("Succeeded")),
    "binding-not-deleting": lambda s: in_delete_stage(s, condition("Started")),
}


@pytest.mark.parametrize("code", ABORTS)
def test_each_fault_aborts_the_run_with_an_error(shop, code):
    ABORTS[code](shop)
    result = shop.plan()
    assert outcome(result, RUN) == ("aborts", code)
    assert code in codes(result, "error")


@pytest.mark.parametrize(
    ("labels", "line", "told"),
    [
        ({"env": "prod"}, "env: prod", "canary-us moved from stage canary to prod"),
        ({"order": "3", "region": "mars"}, 'order: "3"', "canary-us moved from position 1 to 2 in stage canary"),
    ],
)
def test_the_finding_sits_on_the_label_that_aborts_the_run(shop, labels, line, told):
    shop.relabel("canary-us", **labels)
    (finding,) = shop.plan().findings
    assert finding.message == f"run shop-1-0 aborts in stage prod: {told}"
    assert shop.line(finding) == line


def test_clusters_that_the_hub_has_reordered_are_told_of_together(shop):
    shop.hub("MemberCluster", "canary-us")["metadata"]["labels"]["order"] = "3"
    assert only(shop.plan(), "stage-cluster-changed").message == (
        "run shop-1-0 aborts in stage prod: canary-eu moved from position 2 to 1 in stage canary; "
        "canary-us moved from position 1 to 2 in stage canary"
    )


def test_another_number_of_clusters_aborts_the_run():
    shop = Scenario("whatif/in-flight-count")
    assert shop.line(only(shop.plan(), "cluster-count-changed")).startswith("numberOfClusters:")


def test_the_finding_sits_on_the_edited_part_of_a_policy():
    shop = Scenario("lifecycle/09-second-awaiting-approval")
    affinity = shop.git("Placement")["spec"]["policy"]["affinity"]["clusterAffinity"]
    term = affinity["requiredDuringSchedulingIgnoredDuringExecution"]["clusterSelectorTerms"][0]
    term["labelSelector"]["matchExpressions"][0]["values"] = ["mars"]
    assert shop.line(only(shop.plan(), "policy-changed")) == "- mars"


def test_a_run_that_is_only_on_the_hub_is_protected_too(shop):
    shop.drop_from_git("UpdateRun")
    shop.relabel("canary-us", env="prod")
    assert only(shop.plan(), "stage-size-changed").severity == "error"


def test_aborting_a_run_that_git_stops_is_only_a_note(shop):
    shop.git("UpdateRun")["spec"]["state"] = "Stop"
    shop.relabel("canary-us", env="prod")
    result = shop.plan(severities={"stage-size-changed": Severity.ERROR})
    assert outcome(result, RUN) == ("aborts", "stage-size-changed")
    assert codes(result) == set()


def test_a_stop_by_hand_does_not_give_the_run_up(shop):
    set_state(shop, "Stop")
    shop.relabel("canary-us", env="prod")
    assert shop.plan().has_errors


def test_a_stopped_run_is_not_preempted(shop):
    set_state(shop, "Stop")
    ABORTS["binding-preempted"](shop)
    assert outcome(shop.plan(), RUN) == ("holds", None)


@pytest.mark.parametrize(
    ("kind", "name", "cause"),
    [("Placement", "shop", "placement-not-found"), ("MemberCluster", "prod-eu", "stage-size-changed")],
)
def test_a_deletion_from_git_aborts_the_run_unless_the_applier_keeps_the_object(shop, kind, name, cause):
    shop.relabel("prod-eu")
    earlier = recorded(shop.plan())
    shop.drop_from_git(kind, name)
    assert outcome(shop.plan(earlier), RUN) == ("aborts", cause)
    assert outcome(shop.plan(earlier, prune=False), RUN) == ("holds", None)


def test_deleting_an_override_that_the_run_lists_leaves_it_stuck(shop):
    before = shop.plan().admission
    shop.drop_from_git("Override")
    result = shop.plan(before=before)
    assert outcome(result, RUN) == ("holds", None)
    assert "gets stuck on prod-us:" in only(result, "override-snapshot-gone").message


@pytest.mark.parametrize(
    ("cluster", "taint", "expected", "found"),
    [
        ("prod-us", False, ("aborts", "binding-preempted"), "binding-preempted"),
        ("prod-eu", True, ("aborts", "stage-size-changed"), "stage-size-changed"),
        ("prod-eu", False, ("holds", None), "evicted-cluster-returns"),
    ],
)
def test_an_eviction_under_a_run(shop, cluster, taint, expected, found):
    if taint:
        shop.relabel(cluster)["spec"]["taints"] = [{"key": "drain", "effect": "NoSchedule"}]
    shop.add("ClusterResourcePlacementEviction", "out", {"placementName": "shop", "clusterName": cluster})
    result = shop.plan()
    assert outcome(result, RUN) == expected
    assert shop.line(only(result, found)) == f"clusterName: {cluster}"


def test_an_evicted_cluster_that_the_run_has_passed_stays_empty(shop):
    shop.add("ClusterResourcePlacementEviction", "out", {"placementName": "shop", "clusterName": "prod-eu"})
    result = shop.plan()
    assert "stays empty" in only(result, "evicted-cluster-returns").message
    assert only(result, "eviction-races-run").severity == "warning"


def test_a_second_eviction_finds_the_budget_used_up():
    fleet = Scenario("evict/budget-allows")
    other = next(each for each in fleet.all_on_hub("Binding") if each["spec"]["targetCluster"] != "prod-eu")
    spec = {"placementName": "shop", "clusterName": other["spec"]["targetCluster"]}
    fleet.add("ClusterResourcePlacementEviction", "later", spec)
    assert [each.status.conditions[-1].status for each in fleet.plan().evictions.values()] == ["True", "False"]


@pytest.mark.parametrize(
    ("case", "stage", "waits"),
    [
        ("01-initialized", "staging", ["start"]),
        ("02-staging", "staging", ["clusters"]),
        ("03-awaiting-approval", "canary", ["approval"]),
        ("05-stopping", "prod", ["clusters", "resume"]),
        ("06-stopped", "prod", ["resume"]),
        ("07-succeeded", None, []),
    ],
)
def test_where_a_run_stands(case, stage, waits):
    run = Scenario(f"lifecycle/{case}").plan().runs[ref(RUN)]
    assert (run.current_stage, [each.what for each in run.waits]) == (stage, waits)


def test_a_timed_wait_counts_from_the_stage_s_last_transition():
    shop = Scenario("lifecycle/02-staging")
    staging = status(shop)["stagesStatus"][0]
    staging["clusters"][0]["conditions"].append(condition("Succeeded"))
    staging["conditions"] = [condition("Progressing", "False")]
    (wait,) = shop.plan().runs[ref(RUN)].waits
    assert wait.text == "the wait of 5s after stage staging, until 2026-12-25T10:00:05Z"


def test_a_cluster_is_stuck_after_five_minutes(shop):
    prod_us(shop)["conditions"] = [condition("Started")]
    assert "prod-us" in only(shop.plan(), "run-stuck").message


def test_the_approval_command_is_a_valid_patch():
    (wait,) = Scenario("lifecycle/03-awaiting-approval").plan().runs[ref(RUN)].waits
    script = f"kubectl() {{ printf '%s\\n' \"$@\"; }}; {wait.command}"
    *words, patch = subprocess.run(["sh", "-c", script], capture_output=True, text=True).stdout.splitlines()
    (approved,) = json.loads(patch)["status"]["conditions"]
    assert words[:3] == ["patch", "clusterapprovalrequest", "shop-1-0-after-canary"]
    assert (approved["type"], approved["status"], approved["observedGeneration"]) == ("Approved", "True", 1)
    assert approved["lastTransitionTime"].endswith("Z")


def test_a_failed_run_is_a_warning_only_while_it_is_the_newest():
    shop = Scenario("runs/already-failed")
    assert only(shop.plan(), "stage-size-changed").severity == "warning"
    shop.add_run("v2")
    assert "stage-size-changed" not in codes(shop.plan())


def test_a_failure_of_unknown_cause_quotes_the_hub(shop):
    message = "cannot continue the updateRun: something new"
    status(shop)["conditions"].append(condition("Succeeded", "False", message=message))
    result = shop.plan()
    assert outcome(result, RUN) == ("failed", None)
    assert only(result, "run-failed").message == "run shop-1-0 has failed on the hub: something new"
    assert not result.has_errors


def test_the_cause_is_read_from_every_recorded_message():
    told = [run for case in cases() for run in case.expected["runs"] if run.get("hubMessage") and run["cause"]]
    assert [cause_in(run["hubMessage"]) for run in told] == [run["cause"] for run in told]


@pytest.mark.parametrize(
    ("message", "code"),
    [
        ("the binding for cluster `a` in stage `s` is not found in the toBeUpdatedBindings map", "binding-missing"),
        ("found unsupported task type in before stage tasks: TimedWait", "before-task-unsupported"),
        ("the cluster `a` in the stage s has failed", "cluster-failed"),
        ("the stage `s` has failed, err: parent placement not found", "stage-failed"),
        ('MemberCluster.cluster.kubernetes-fleet.io "a" not found', "override-cluster-missing"),
        ("something new", None),
    ],
)
def test_causes_that_only_a_message_can_show(message, code):
    assert cause_in(message) == code
    assert code is None or code in CODES
