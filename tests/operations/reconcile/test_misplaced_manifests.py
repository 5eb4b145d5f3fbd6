"""Manifests in the folders of the export, the status and the templates."""

import json

import pytest
import yaml

from reconciler.adapters.export.reading import read_export_at
from tests.adapters.export.hub_items import APPLICATION
from tests.adapters.export.test_reading import FORMS
from tests.operations.reconcile.support import as_export, export_file, fleet, items, reconcile, refusal
from tests.support.cli import run
from tests.support.gitrepos import commit, git, init, paths, write
from tests.support.lifecycle import named

PLACEMENT = named(items(1), "ClusterResourcePlacement", "shop")
WRITTEN = {**PLACEMENT, "metadata": {"name": "other"}, "status": None}
PASTED = {**PLACEMENT, "metadata": {**PLACEMENT["metadata"], "name": "other", "resourceVersion": "7"}}
MANIFESTS = {
    "written": yaml.dump(WRITTEN),
    "pasted": yaml.dump(PASTED),
    "list-by-hand": yaml.dump({"apiVersion": "v1", "kind": "List", "items": [PASTED]}, sort_keys=False),
    "list-without-uids": as_export([WRITTEN]),
    "workload": "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a, namespace: b}\n",
    "broken": yaml.dump(PASTED) + "  oops: [\n",
}
SETTINGS = pytest.mark.parametrize("settings", ["{}", "statusBranch: fleet-status"], ids=["none", "status-branch"])


@SETTINGS
@pytest.mark.parametrize(
    ("setting", "folder"), [("hub", "hub"), ("status", "status"), ("templates", ".reconciler/templates")]
)
def test_every_command_refuses_and_names_the_setting(tmp_path, settings, setting, folder):
    repo = fleet(tmp_path / "repo", extra={"reconciler.yaml": settings, f"{folder}/a.yaml": MANIFESTS["pasted"]})
    given = f"--hub {export_file(tmp_path, 1)}"
    inspecting = (f"{each} shop-1-0 --cluster canary-us" for each in ("render", "explain"))
    others = ("validate", "plan", "plan --base main", f"plan {given}", "status", "release shop", "init")
    for command in (*others, *inspecting, "reconcile", f"reconcile {given}", f"export --kubeconfig {tmp_path}/none"):
        result = run(*command.split(), "--repo", repo)
        assert (result.exit_code, f"paths.{setting}" in result.stderr) == (3, True), command
    assert (git(repo, "status", "--porcelain"), git(repo, "log", "--all", "--format=%s")) == ("", "Start")


@pytest.mark.parametrize("beside_an_export", [True, False])
@pytest.mark.parametrize("form", MANIFESTS)
def test_a_manifest_is_never_taken_for_an_export(tmp_path, form, beside_an_export):
    repo = fleet(tmp_path / "repo", export=beside_an_export, extra={"hub/other.yaml": MANIFESTS[form]})
    assert "hub/other.yaml" in refusal(repo, "--hub", export_file(tmp_path, 2))
    assert not any(path.endswith("other.yaml") for path in read_export_at(repo / "hub").paths)


def test_a_pasted_list_of_placements_alone_is_no_export(tmp_path):
    repo = fleet(tmp_path / "repo", export=False, extra={"hub/placements.json": as_export([PASTED])})
    assert "paths.hub" in refusal(repo, "--hub", export_file(tmp_path, 2))
    git(repo, "mv", "hub/placements.json", "hub/export.json")
    assert run("validate", "--repo", repo).exit_code == 0


@pytest.mark.parametrize("form", FORMS)
def test_an_export_as_people_save_it_is_no_manifest(tmp_path, form):
    write(tmp_path / "hub", FORMS[form](APPLICATION.items()))
    write(tmp_path, {"manifests/a.yaml": MANIFESTS["workload"]})
    assert run("validate", "--repo", tmp_path).exit_code == 0


@SETTINGS
def test_a_review_does_not_pass_over_the_deletion_of_the_last_one(tmp_path, settings):
    repo = init(tmp_path / "repo", {"reconciler.yaml": settings, "hub/a.yaml": MANIFESTS["written"]})
    review = ("plan", "--repo", repo, "--base", "main", "--hub", export_file(tmp_path, 1))
    git(repo, "checkout", "-b", "change")
    commit(repo, {"hub/a.yaml": None})
    result = run(*review)
    assert (result.exit_code, "paths.hub" in result.stderr) == (3, True)
    commit(repo, {"fleet/a.yaml": MANIFESTS["written"]})
    assert run(*review).exit_code != 3


def test_with_the_setting_changed_they_are_manifests(tmp_path):
    repo = init(tmp_path / "repo", {"reconciler.yaml": "paths: {hub: export}", "hub/a.yaml": MANIFESTS["written"]})
    reconcile(repo, "--hub", export_file(tmp_path, 1))
    assert "hub/a.yaml" in paths(repo)
    assert [each["name"] for each in json.loads((repo / "status/inventory.json").read_text())["objects"]] == ["other"]


@pytest.mark.parametrize("path", ["status/README.md", "status/fleet.yaml", "status/inventory.json", "hub/index.json"])
def test_a_file_of_the_users_with_one_of_our_names_is_not_overwritten(tmp_path, path):
    repo = fleet(tmp_path / "repo", export=False, extra={path: '{"mine": true}'})
    assert path in refusal(repo, "--hub", export_file(tmp_path, 1))


@pytest.mark.parametrize(("is_listed_too", "exit_code"), [(False, 0), (True, 3)])
def test_a_saved_object_is_a_part_of_the_export_only_if_that_lacks_its_kind(tmp_path, is_listed_too, exit_code):
    (strategy,) = (stored for stored in items(1) if stored["kind"] == "ClusterStagedUpdateStrategy")
    listed = [stored for stored in items(1) if is_listed_too or stored != strategy]
    files = {"hub/all.json": as_export(listed), "hub/rings.json": json.dumps(strategy)}
    assert run("plan", "--repo", fleet(tmp_path / "repo", export=False, extra=files)).exit_code == exit_code
