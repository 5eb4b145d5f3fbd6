"""With hubVersion unset, the export tells it."""

import json

import pytest
import yaml

from reconciler.adapters.export.reading import read_export_at
from reconciler.cli.planning import make_report
from tests.operations.review.branches import CONFIG, PLACEMENTS, RUNS, WORKLOADS, Branch, a_run, codes
from tests.support.cli import run, run_json
from tests.support.gitrepos import init
from tests.support.recordings import Case, cases

OLD = Case("runs/pick-n", "recordings-2025")
SETTLED = "lifecycle/07-succeeded"


def listing(items):
    return json.dumps({"apiVersion": "v1", "kind": "List", "items": items})


def versions_of(tmp_path, items):
    (tmp_path / "export.json").write_text(listing(items))
    return read_export_at(tmp_path / "export.json").hub.facts.versions


def test_every_recording_tells_its_hub(tmp_path):
    told = {(case.folder, versions_of(tmp_path, case.items())) for case in cases()}
    assert told == {("recordings", ("v0.3.1", "latest")), ("recordings-2025", ("v0.0.1",))}


def test_objects_from_before_an_upgrade_do_not_count(tmp_path):
    clusters = [item for item in Case(SETTLED).items() if item["kind"] == "MemberCluster"]
    old = [item for item in Case("runs/drift-harmless", OLD.folder).items() if item["kind"] != "MemberCluster"]
    assert versions_of(tmp_path, clusters + old) == ("v0.3.1", "latest")


def test_a_placement_in_v1_lacked_its_scopes_for_longer(tmp_path):
    items = [item for item in OLD.items() if item["kind"] == "ClusterResourcePlacement"]
    items[0]["apiVersion"] = "placement.kubernetes-fleet.io/v1"
    del items[0]["status"]
    versions = versions_of(tmp_path, items)
    assert (versions[0], versions[-1]) == ("v0.0.1", "v0.2.2")


def test_the_version_is_used_recorded_and_replayed(tmp_path):
    repo = init(OLD.write(tmp_path), {"reconciler.yaml": CONFIG})
    assert run_json("plan", "--repo", repo) == run_json("plan", "--repo", repo, "--hub-version", "v0.0.1")
    assert run("reconcile", "--repo", repo, "--hub", repo / "hub").exit_code == 0
    assert json.loads((repo / "hub/index.json").read_text())["hubVersions"] == ["v0.0.1"]
    assert yaml.safe_load((repo / "status/provenance.yaml").read_text())["settings"]["hubVersion"] == "v0.0.1"
    assert run("verify", "--repo", repo).exit_code == 0


def test_an_export_that_records_no_version_tells_it_by_its_objects(tmp_path):
    repo = init(OLD.write(tmp_path), {"reconciler.yaml": CONFIG})
    assert run("reconcile", "--repo", repo, "--hub", repo / "hub").exit_code == 0
    index = json.loads((repo / "hub/index.json").read_text())
    del index["hubVersions"]
    (repo / "hub/index.json").write_text(json.dumps(index))
    assert run_json("plan", "--repo", repo)[1]["hubVersion"] == "v0.0.1"


def test_a_wrong_setting_is_an_error_where_it_hides_a_fault(tmp_path):
    repo = OLD.write(tmp_path)
    (repo / "reconciler.yaml").write_text(CONFIG + "hubVersion: v0.3.1\n")
    assert codes(run_json("validate", "--repo", repo)[1]["findings"]) == ["hub-version-wrong"]
    (repo / RUNS).write_text(a_run("plans-only", state="Initialize"))
    exit_code, plan = run_json("plan", "--repo", repo)
    assert (exit_code, "hub-version-matters" in codes(plan["findings"])) == (1, True)


@pytest.mark.parametrize("large", [False, True], ids=["whole", "narrowed"])
def test_a_range_takes_the_tick_only_where_the_answer_differs(tmp_path, monkeypatch, large):
    if large:
        monkeypatch.setattr("reconciler.analysis.review.other_versions.PLANNED_WHOLE", 0)
    branch = Branch(tmp_path, SETTLED)
    branch.edit(WORKLOADS, "web:1.0", "web:1.1")
    assert make_report(tmp_path, "main").outcome == "fine"
    placement = next(text for text in branch.read(PLACEMENTS).split("---\n") if "PickAll" in text)
    # Only the newest hub takes PickFixed without a cluster.
    branch.commit({"manifests/idle.yaml": placement.replace("name: shop", "name: idle", 1).replace("All", "Fixed")})
    (doubt,) = (finding for finding in branch.json()[1]["findings"] if finding["code"] == "hub-version-matters")
    assert (doubt["severity"], "v0.3.1 to latest" in doubt["message"]) == ("warning", True)
    assert "hub-version-matters" not in codes(branch.json("--hub-version", "latest")[1]["findings"])
