"""Exports with credentials in the clear that git tracks."""

import base64
import json

import pytest

from tests.operations.reconcile.support import as_export, codes, export_file, fleet, items, reconcile
from tests.operations.reconcile.test_push import shared
from tests.support.cli import run, run_json
from tests.support.gitrepos import clone, commit, git, head, write

CODE, VALUE = "export-holds-secret", base64.b64encode(b"correct-horse").decode()
SETTINGS = pytest.mark.parametrize("settings", ["", "statusBranch: fleet-status\n"], ids=["none", "status-branch"])


def with_secret(step=1):
    objects = items(step)
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "db", "namespace": "shop"}}
    for each in objects:
        if each["kind"] == "ClusterResourceSnapshot":
            each["spec"]["selectedResources"].append({**secret, "data": {"password": VALUE}})
    return objects


RAW = as_export(with_secret())


def make(tmp_path, settings="", **extra):
    return fleet(tmp_path / "repo", export=False, extra={"reconciler.yaml": f"staleAfter: 0s\n{settings}", **extra})


def severities(command, repo, *arguments):
    document = run_json(command, "--repo", repo, *arguments)[1]
    assert VALUE not in json.dumps(document)
    return [each["severity"] for each in document["findings"] if each["code"] == CODE]


@SETTINGS
def test_every_command_fails(tmp_path, settings):
    repo = make(tmp_path, settings, **{"hub/export.json": RAW})
    given = f"plan --hub {export_file(tmp_path, 1)}"
    inspecting = (f"{each} shop-1-0 --cluster canary-us" for each in ("render", "explain"))
    others = ("validate", "plan", given, "plan --base main", "status", "release shop --dry-run")
    # The second pass knows without planning that nothing is new.
    for command in (*others, *inspecting, "reconcile", "reconcile", "plan", "history", "verify"):
        result = run(*command.split(), "--repo", repo)
        assert result.exit_code in (1, 3), command
        assert (CODE in result.output, "Secret/shop/db" in result.output, VALUE in result.output) == (True, True, False)
    assert VALUE not in git(repo, "log", "--all", "--patch", "--grep=Reconciler-Version")


def test_a_comment_fails_and_names_no_value(tmp_path, github):
    repo = make(tmp_path, **{"hub/export.json": RAW})
    result = run("comment", "--repo", repo, "--base", "main", env=github.env)
    assert result.exit_code == 1, result.output
    (comment,) = github.comments
    assert (CODE in comment.body, VALUE in comment.body) == (True, False)


@pytest.mark.parametrize("path", ["hub/export.json", "elsewhere/export.json"])
def test_it_is_an_error_from_the_moment_that_it_is_staged_until_it_is_removed(tmp_path, path):
    repo = make(tmp_path)
    given = () if path.startswith("hub/") else ("--hub", repo / path)

    def found():
        return severities("validate", repo, *given) + severities("plan", repo, *given)

    write(repo, {path: RAW})
    assert found() == ["warning"]
    git(repo, "add", path)
    assert found() == ["error"] * 2
    write(repo, {path: as_export(items(1))})
    assert found() == ["error"] * 2
    commit(repo)
    assert found() == []
    write(repo, {path: RAW})
    assert found() == ["error"] * 2
    commit(repo)
    git(repo, "rm", "--cached", path)
    assert found() == ["warning"]


@SETTINGS
def test_a_change_that_adds_one_fails_and_one_that_removes_it_does_not(tmp_path, settings):
    repo = make(tmp_path, settings)
    reconcile(repo, "--hub", export_file(tmp_path, 1))
    git(repo, "checkout", "-b", "change")
    commit(repo, {"hub/.saved/copy": RAW})
    assert severities("plan", repo, "--base", "main") == ["error"]
    git(repo, "checkout", "-b", "removal")
    commit(repo, {"hub/.saved/copy": None})
    assert severities("plan", repo, "--base", "change") == []


def test_reconcile_replaces_it_and_the_history_still_tells(tmp_path):
    repo = make(tmp_path)
    assert run("validate", "--repo", repo, "--history").exit_code == 0
    first = commit(repo, {"hub/export.json": RAW})
    commit(repo, {"hub/export.json": as_export(with_secret(2))})
    assert severities("reconcile", repo, "--hub", export_file(tmp_path, 3, with_secret(3))) == ["warning"]
    assert severities("plan", repo) == severities("reconcile", repo) == []
    code, document = run_json("validate", "--repo", repo, "--history")
    (held,) = (each for each in document["findings"] if each["code"] == "export-held-secret")
    assert (code, held["file"], VALUE in str(held)) == (1, "hub/export.json", False)
    assert held["message"].startswith(f"commit {first[:12]} put a credential into git: Secret/shop/db at data.password")
    shallow = clone(repo, tmp_path / "shallow", "--depth=1")
    assert "--unshallow" in run("validate", "--repo", shallow, "--history").stderr


def test_a_record_that_was_masked_by_earlier_rules_is_scanned_and_not_pushed(tmp_path):
    repo, remote = shared(tmp_path, "status")
    given = export_file(tmp_path, 1, with_secret())
    reconcile(repo, "--hub", given)
    git(repo, "checkout", "status")
    index, part = json.loads((repo / "hub/index.json").read_text()), repo / "hub/placements/shop.json"
    del index["masking"]
    before, _, rest = part.read_text().partition('"password": "')
    write(
        repo, {"hub/index.json": json.dumps(index), part: f'{before}"password": "{VALUE}"{rest.partition(chr(34))[2]}'}
    )
    git(repo, "commit", "--all", "--amend", "--no-edit")
    git(repo, "checkout", "main")
    assert severities("plan", repo) == ["error"]
    assert head(repo, "status")[:12] in run("validate", "--repo", repo, "--history").stdout
    assert CODE not in codes(reconcile(repo, "--push", "--hub", given))
    assert VALUE not in git(remote, "log", "--all", "--patch")


def test_the_suggested_kubectl_command_writes_outside_the_repository(tmp_path):
    (missing,) = (
        each for each in run_json("plan", "--repo", make(tmp_path))[1]["findings"] if "kubectl" in each["hint"]
    )
    assert missing["hint"].endswith("> ~/hub-export.json && reconciler plan --hub ~/hub-export.json")
