"""kubectl's export looks the same without a kind as when the kind has no objects."""

import json

import pytest

from reconciler.cli.planning import make_report
from tests.operations.review.branches import ONLY_PROD, PLACEMENTS, RELABEL, RUNS, WORKLOADS, Branch, a_run, cluster
from tests.support.cli import run
from tests.support.recordings import Case

SETTLED, IN_FLIGHT = "lifecycle/07-succeeded", "lifecycle/04-prod-unavailable"
RUN_KINDS = ("ClusterStagedUpdateRun", "ClusterApprovalRequest")
CLUSTERS = "manifests/clusters.yaml"
UNSEEN = ("warning", ["export-kind-unseen"])


def export_without(case, kinds):
    items = [item for item in Case(case).items() if item["kind"] not in kinds]
    return {"hub/export.yaml": json.dumps({"apiVersion": "v1", "kind": "List", "items": items})}


def judged(branch, base="main"):
    report = make_report(branch.repo, base)
    return report.outcome, [finding.code for finding in report.findings if finding.code.startswith("export-")]


@pytest.fixture
def without_runs(tmp_path):
    branch = Branch(tmp_path, SETTLED, export_without(SETTLED, RUN_KINDS))
    branch.on_main({RUNS: None})
    return branch


def change(branch, edits):
    branch.commit({p: branch.edited(p, *e)[p] if isinstance(e, tuple) else e for p, e in edits.items()})


@pytest.mark.parametrize(
    "edits",
    [
        pytest.param(RELABEL, id="relabel"),
        pytest.param({CLUSTERS: cluster("new", env="prod", order=3)}, id="new-cluster"),
        pytest.param({PLACEMENTS: ("PickAll", "PickAll" + ONLY_PROD.replace("{env: prod}", "{}"))}, id="policy"),
        pytest.param({PLACEMENTS: ("External", "External\n    applyStrategy: {type: ServerSideApply}")}, id="apply"),
    ],
)
def test_what_would_abort_a_run_gets_no_tick(without_runs, edits):
    change(without_runs, edits)
    assert judged(without_runs) == judged(without_runs, None) == UNSEEN


@pytest.mark.parametrize(
    "edits",
    [
        pytest.param({WORKLOADS: ("web:1.0", "web:1.1")}, id="image"),
        pytest.param({PLACEMENTS: ("value: 6", "value: 8")}, id="override"),
        pytest.param({CLUSTERS: cluster("canary-us", env="canary", region="us", order=1, team="a")}, id="idle-label"),
        pytest.param({RUNS: a_run("next")}, id="run"),
    ],
)
def test_an_ordinary_change_keeps_its_tick(without_runs, edits):
    change(without_runs, edits)
    assert judged(without_runs) == ("fine", [])


def test_the_list_that_the_hint_names_ends_the_doubt_and_is_recorded(without_runs):
    empty = {"apiVersion": "placement.kubernetes-fleet.io/v1beta1", "kind": "ClusterStagedUpdateRunList", "items": []}
    without_runs.on_main({"hub/runs.json": json.dumps(empty)})
    assert run("reconcile", "--repo", without_runs.repo, "--hub", without_runs.repo / "hub").exit_code == 0
    without_runs.git("branch", "--force", "main")
    without_runs.commit(RELABEL)
    assert (without_runs.repo / "hub/index.json").exists()
    assert judged(without_runs) == ("fine", [])


@pytest.mark.parametrize("recorded", [False, True], ids=["bindings", "record"])
def test_a_run_that_must_be_there_makes_the_export_incomplete(tmp_path, recorded):
    branch = Branch(tmp_path, IN_FLIGHT)
    if recorded:
        assert run("reconcile", "--repo", tmp_path).exit_code == 0
        branch.git("branch", "--force", "main")
    branch.on_main(export_without(IN_FLIGHT, RUN_KINDS))
    branch.edit(PLACEMENTS, "5s", "1h")
    assert judged(branch)[1] == []
    branch.commit(RELABEL)
    assert judged(branch) == ("error", ["export-incomplete"])


def test_a_deletion_is_not_harmless_because_the_export_is_an_empty_list(settled):
    settled.on_main({"hub/export.yaml": '{"apiVersion": "v1", "kind": "List", "items": []}', RUNS: None})
    settled.commit({PLACEMENTS: None})
    assert judged(settled) == UNSEEN


def test_overrides_that_only_the_bindings_show(tmp_path):
    branch = Branch(tmp_path, SETTLED, export_without(SETTLED, ("ResourceOverride", "ResourceOverrideSnapshot")))
    kept = [text for text in branch.read(PLACEMENTS).split("---\n") if "kind: ResourceOverride" not in text]
    branch.on_main({PLACEMENTS: "---\n".join(kept)})
    branch.commit({"manifests/next.yaml": a_run("next")})
    assert judged(branch) == UNSEEN


@pytest.mark.parametrize(("case", "doubts"), [("drained", ["export-kind-unseen"]), ("not-placed", [])])
def test_an_eviction_that_a_budget_could_block(tmp_path, case, doubts):
    assert judged(Branch(tmp_path, f"evict/{case}"), None)[1] == doubts


def test_a_new_app_keeps_its_tick(without_runs):
    placement = next(text for text in without_runs.read(PLACEMENTS).split("---\n") if "PickAll" in text)
    app = placement + "---\n" + without_runs.read(WORKLOADS)
    without_runs.commit({"manifests/cart.yaml": app.replace("shop", "cart")})
    assert judged(without_runs) == ("fine", [])


def test_clusters_without_their_namespaces_leave_a_namespaced_placement_unknown(tmp_path):
    items = Case("status/namespaced").items()
    for item in items:
        if item["kind"] == "MemberCluster":
            item["apiVersion"] = "cluster.kubernetes-fleet.io/v1"
            item["status"]["conditions"].append({"type": "NamespaceCollectionSucceeded", "status": "True"})
    export = {"hub/export.yaml": json.dumps({"apiVersion": "v1", "kind": "List", "items": items})}
    branch = Branch(tmp_path, "status/namespaced", export)
    assert judged(branch, None) == ("error", ["export-incomplete", "export-lacks-fields"])
    run("reconcile", "--repo", tmp_path, "--hub", tmp_path / "hub")
    assert judged(branch, None) == ("error", ["export-incomplete"])


def test_a_skipped_file_with_objects_of_its_own_is_an_error(in_flight):
    in_flight.on_main({"hub/export.yaml.bak": in_flight.read("hub/export.yaml")})
    assert judged(in_flight) == ("warning", ["export-file-skipped"])
    in_flight.on_main(export_without(IN_FLIGHT, RUN_KINDS))
    assert judged(in_flight) == ("error", ["export-file-skipped"])
