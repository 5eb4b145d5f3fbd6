"""`reconcile` in one clone."""

import json
import subprocess
from dataclasses import replace
from datetime import datetime, timedelta

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from reconciler.adapters.export.stable_export import stable_files
from reconciler.adapters.git import locks
from reconciler.api.hub import TYPES
from tests.adapters.export.hub_items import hub_of
from tests.operations.reconcile.support import (
    as_export,
    assert_only_work_is_pending,
    assert_verified,
    assert_work_intact,
    changed,
    codes,
    export_file,
    fleet,
    items,
    manifests,
    read_yaml,
    reconcile,
    refusal,
    start_work,
)
from tests.support.cli import run
from tests.support.gitrepos import commit, git, head, init, paths, subjects, write
from tests.support.programs import need
from tests.support.recordings import cases


def forget(repo):
    for file in (repo / ".git/reconciler").glob("last-pass*"):
        file.unlink()


def timeless(document):
    """The age of an export moves with the clock."""
    return {**document, "findings": [each for each in document["findings"] if each["code"] != "export-stale"]}


def records(repo, ref="HEAD"):
    return [path for path in paths(repo, ref) if path.startswith(("status/runs/", "status/placements/"))]


def drifted(step, by):
    objects = items(step)
    for each in objects:
        each["metadata"]["resourceVersion"] = "987654"
        for agent in each.get("status", {}).get("agentStatus", ()):
            later = datetime.fromisoformat(agent["lastReceivedHeartbeat"]) + by
            agent["lastReceivedHeartbeat"] = later.strftime("%Y-%m-%dT%H:%M:%SZ")
    return objects


def test_one_commit_changes_only_status_and_leaves_the_users_work_and_config(tmp_path):
    repo = fleet(tmp_path / "repo", 3)
    start_work(repo)
    config = (repo / ".git/config").read_bytes()
    result = reconcile(repo)
    assert result["commit"] == head(repo)
    assert subjects(repo) == [result["subject"], "Start"]
    assert "waiting for approval" in result["subject"]
    assert result["files"] == changed(repo)
    assert all(path.startswith("status/") for path in changed(repo))
    assert_work_intact(repo)
    assert_only_work_is_pending(repo)
    assert (repo / ".git/config").read_bytes() == config


@settings(max_examples=12)
@given(case=st.sampled_from(cases(folders=("recordings",))), by_flag=st.booleans(), on_branch=st.booleans())
def test_a_second_reconcile_makes_no_commit(tmp_path_factory, case, by_flag, on_branch):
    folder = tmp_path_factory.mktemp("case")
    repo = case.write(folder / "repo")
    arguments = ["--status-branch", "status"] * on_branch
    if by_flag:
        arguments += ["--hub", (repo / "hub").rename(folder / "hub")]
    first = reconcile(init(repo), *arguments)
    remembered = reconcile(repo, *arguments)
    forget(repo)
    planned = reconcile(repo, *arguments)
    assert first["commit"]
    assert planned["commit"] is None
    assert timeless(remembered) == timeless(planned)


def test_a_whole_rollout_is_recorded_and_verifies(tmp_path):
    repo = fleet(tmp_path / "repo", export=False)
    for step in range(1, 11):
        commit(repo, manifests(step))
        assert reconcile(repo, "--hub", export_file(tmp_path, step))["commit"]
        assert read_yaml(repo, "HEAD", "status/provenance.yaml")["exportDigest"] == head(repo, "HEAD:hub")
    assert git(repo, "status", "--porcelain") == ""
    assert_verified(repo)


def test_drift_makes_no_commit_until_a_day_has_passed_or_something_else_changes(tmp_path):
    repo = fleet(tmp_path / "repo", 3, export=False)
    reconcile(repo, "--hub", export_file(tmp_path, 3))
    later = export_file(tmp_path, 3, drifted(3, timedelta(hours=1)))
    assert reconcile(repo, "--hub", later)["commit"] is None
    commit(repo, {"manifests/map.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: b}}"})
    assert "hub/index.json" in reconcile(repo, "--hub", later)["files"]
    assert (
        "hub/index.json" in reconcile(repo, "--hub", export_file(tmp_path, 3, drifted(3, timedelta(days=2))))["files"]
    )
    assert_verified(repo)


def test_a_commit_that_changes_no_input_starts_no_loop(tmp_path):
    repo = fleet(tmp_path / "repo")
    source = head(repo)
    reconcile(repo)
    assert f"Reconciler-Source: {source}" in git(repo, "log", "-1", "--format=%B")
    commit(repo, {"notes.txt": "two"})
    assert reconcile(repo)["commit"] is None
    assert reconcile(repo)["commit"] is None


@pytest.mark.parametrize("damage", [lambda data: data[:40], lambda data: data.replace(b'"holds"', b'"ready"')])
def test_a_damaged_cache_changes_no_answer(tmp_path, damage):
    repo = fleet(tmp_path / "repo", 3)
    reconcile(repo)
    answer = reconcile(repo)
    (file,) = (repo / ".git/reconciler").glob("last-pass*")
    assert damage(file.read_bytes()) != file.read_bytes()
    file.write_bytes(damage(file.read_bytes()))
    assert timeless(reconcile(repo)) == timeless(answer)


def test_a_changed_plan_is_recorded_once_with_or_without_the_cache(tmp_path):
    repo = fleet(tmp_path / "repo", export=False)
    objects = [each for each in items(1) if each["kind"] != "ClusterStagedUpdateRun"]
    reconcile(repo, "--hub", export_file(tmp_path, 1, objects))
    (cluster,) = (each for each in objects if each["metadata"]["name"] == "canary-us")
    cluster["metadata"]["labels"]["env"] = "staging"
    arguments = ("--hub", export_file(tmp_path, 1, objects))
    assert "plan-changed" in codes(reconcile(repo, *arguments))
    remembered = reconcile(repo, *arguments)
    forget(repo)
    assert timeless(reconcile(repo, *arguments)) == timeless(remembered)
    assert remembered["commit"] is None


def test_the_cache_follows_the_exports_content_and_the_flags(tmp_path):
    repo = fleet(tmp_path / "repo", export=False)
    path = export_file(tmp_path, 1)
    reconcile(repo, "--hub", path)
    path.write_text(as_export(items(3)))
    assert reconcile(repo, "--hub", path)["commit"]
    assert reconcile(repo, "--hub", path, "--hub-version", "v0.3.1")["commit"]


def test_a_dry_run_tells_the_commit_and_writes_nothing(tmp_path):
    repo = fleet(tmp_path / "repo", export=False)
    before = sorted(repo.rglob("*"))
    dry = reconcile(repo, "--dry-run", "--hub", export_file(tmp_path, 1))
    assert sorted(repo.rglob("*")) == before
    real = reconcile(repo, "--hub", export_file(tmp_path, 1))
    assert (dry["commit"], dry["subject"], dry["files"]) == (None, real["subject"], real["files"])


def test_uncommitted_manifests_are_named_and_not_read(tmp_path):
    repo = fleet(tmp_path / "repo")
    reconcile(repo)
    write(repo, {**dict.fromkeys(manifests(1)), "manifests/new é.yaml": "a: ["})
    result = reconcile(repo)
    (warning,) = (each for each in result["findings"] if each["code"] == "uncommitted-manifests")
    assert "manifests/new é.yaml" in warning["message"]
    assert result["commit"] is None


def test_a_bad_object_stops_no_other_and_fails_only_on_request(tmp_path):
    bad = "apiVersion: placement.kubernetes-fleet.io/v1beta1\nkind: ClusterStagedUpdateRun\nmetadata: {name: bad}\n"
    repo = fleet(tmp_path / "repo", 3, extra={"manifests/bad.yaml": bad + "spec: {placementName: 3}\n"})
    assert run("reconcile", "--repo", repo, "--fail-on", "error").exit_code == 1
    assert len(subjects(repo)) == 2
    assert run("reconcile", "--repo", repo, "--fail-on", "error").exit_code == 1
    assert "holds" in {each["verdict"] for each in reconcile(repo)["runs"]}


@pytest.mark.parametrize(
    "damage",
    [
        pytest.param(lambda: {path: data + b"\n{[" for path, data in manifests(3).items()}, id="unreadable-manifests"),
        pytest.param(lambda: {"hub/export.json": None}, id="missing-export"),
        pytest.param(lambda: {"hub/export.json": ""}, id="empty-export"),
        pytest.param(lambda: {"hub/export.json": as_export(items(3))[:9000]}, id="truncated-export"),
    ],
)
def test_a_damaged_input_is_no_deletion(tmp_path, damage):
    repo = fleet(tmp_path / "repo", 3)
    reconcile(repo)
    before = records(repo)
    commit(repo, damage())
    result = reconcile(repo)
    assert "error" in {each["severity"] for each in result["findings"]}
    assert records(repo) == before
    assert not {each["event"] for each in result["transitions"]} & {"removed", "removed-from-git", "gone-from-hub"}


@pytest.mark.parametrize("text", [None, "", '{"apiVersion": "v1", "items": [{"ki', as_export([])])
def test_a_missing_empty_or_truncated_given_export_records_nothing(tmp_path, text):
    repo = fleet(tmp_path / "repo", 3)
    reconcile(repo)
    if text is not None:
        (tmp_path / "export.json").write_text(text)
    assert "export" in refusal(repo, "--hub", tmp_path / "export.json")


def test_an_older_export_does_not_turn_the_record_back(tmp_path):
    repo = fleet(tmp_path / "repo", export=False)
    reconcile(repo, "--hub", export_file(tmp_path, 4))
    result = reconcile(repo, "--hub", export_file(tmp_path, 2))
    assert result["commit"] is None
    assert "export-older-than-record" in codes(result)
    assert "export-older-than-record" not in codes(reconcile(repo))


def test_an_older_reading_of_a_live_hub_is_known_by_its_time_alone(tmp_path):
    repo = fleet(tmp_path / "repo", export=False)
    hub = hub_of(tmp_path / "kubectl", items(1))
    hub.listed_kinds = frozenset(TYPES)
    write(tmp_path / "later", stable_files(replace(hub, taken_at=hub.taken_at + timedelta(seconds=9))))
    write(tmp_path / "before-the-run", stable_files(replace(hub, runs={})))
    reconcile(repo, "--hub", tmp_path / "later")
    result = reconcile(repo, "--hub", tmp_path / "before-the-run")
    assert (result["commit"], "export-older-than-record" in codes(result)) == (None, True)


def test_a_given_export_replaces_the_old_one_and_no_other_file(tmp_path):
    repo = fleet(tmp_path / "repo", extra={"hub/README.md": "ours", "status/CODEOWNERS": "* @team"})
    reconcile(repo, "--hub", export_file(tmp_path, 2))
    assert {"hub/README.md", "hub/index.json", "status/CODEOWNERS"} <= set(paths(repo))
    assert not (repo / "hub/export.json").exists()
    assert read_yaml(repo, "HEAD", "status/provenance.yaml")["exportDigest"] == head(repo, "HEAD:hub")


@pytest.mark.parametrize("how", ["edit", "stage", "delete", "add", "export", "assume-unchanged"])
def test_edits_in_our_folders_stop_the_pass_and_are_kept(tmp_path, how):
    repo = fleet(tmp_path / "repo")
    reconcile(repo)
    path = {"add": "status/mine.txt", "export": "hub/export.json"}.get(how, "status/README.md")
    if how == "assume-unchanged":
        git(repo, "update-index", "--assume-unchanged", path)
    write(repo, {path: None if how == "delete" else "mine"})
    if how == "stage":
        git(repo, "add", path)
    assert path in refusal(repo, "--hub", export_file(tmp_path, 3))
    assert how == "delete" or (repo / path).read_text() == "mine"


def test_a_gitignore_that_covers_status_changes_nothing_but_an_ignored_file_is_not_overwritten(tmp_path):
    repo = fleet(tmp_path / "repo", extra={".gitignore": "status/\n", "status/README.md": "mine"})
    assert "status/README.md" in refusal(repo)
    (repo / "status/README.md").unlink()
    reconcile(repo)
    assert reconcile(repo, "--hub", export_file(tmp_path, 3))["commit"]
    assert records(repo)
    assert git(repo, "status", "--porcelain", "--ignored") == ""


@pytest.mark.parametrize("link", ["status", "status/runs"])
@pytest.mark.parametrize("state", ["committed", "untracked", "ignored"])
def test_nothing_is_written_through_a_link(tmp_path, link, state):
    repo = fleet(tmp_path / "repo", extra={".gitignore": "status\n" * (state == "ignored")})
    (tmp_path / "outside").mkdir()
    (repo / link).parent.mkdir(exist_ok=True)
    (repo / link).symlink_to(tmp_path / "outside")
    if state == "committed":
        commit(repo)
    assert link in refusal(repo)
    assert list((tmp_path / "outside").iterdir()) == []


def test_autocrlf_changes_the_work_tree_and_no_committed_byte(tmp_path):
    plain, windows = fleet(tmp_path / "plain"), fleet(tmp_path / "windows")
    git(windows, "config", "core.autocrlf", "true")
    for step in (1, 3):
        for repo in (plain, windows):
            reconcile(repo, "--hub", export_file(tmp_path, step))
    assert head(plain, "HEAD^{tree}") == head(windows, "HEAD^{tree}")
    assert b"\r\n" in (windows / "status/README.md").read_bytes()
    assert git(windows, "status", "--porcelain") == ""


def test_a_detached_head_moves_and_no_branch_does(tmp_path):
    repo = fleet(tmp_path / "repo")
    git(repo, "checkout", "--detach")
    assert reconcile(repo)["commit"] == head(repo)
    assert head(repo, "main") == head(repo, "HEAD~")


def test_a_linked_work_tree_gets_the_commit_and_the_main_one_nothing(tmp_path):
    repo = fleet(tmp_path / "repo")
    git(repo, "worktree", "add", "-b", "side", tmp_path / "side")
    assert reconcile(tmp_path / "side")["commit"] == head(repo, "side")
    assert not (repo / "status").exists()
    assert git(tmp_path / "side", "status", "--porcelain") == git(repo, "status", "--porcelain") == ""


@pytest.mark.parametrize("branch", ["main", "status"])
def test_a_subfolder_with_spaces_is_a_repository_of_its_own(tmp_path, branch):
    repo = init(tmp_path / "repo", {f"fleets/é [1]/{path}": data for path, data in manifests(1).items()})
    for step in (1, 3):
        reconcile(repo / "fleets/é [1]", "--hub", export_file(tmp_path, step), "--status-branch", branch)
    assert "fleets/é [1]/status/README.md" in paths(repo, branch)
    assert git(repo, "status", "--porcelain") == ""
    assert_verified(repo / "fleets/é [1]", "--status-branch", branch)


def test_the_variables_of_a_git_hook_do_not_move_the_top(tmp_path):
    repo = init(tmp_path / "repo", {f"fleet/{path}": data for path, data in manifests(1).items()})
    reconcile(repo / "fleet", "--hub", export_file(tmp_path, 1), env={"GIT_DIR": str(repo / ".git")})
    assert "fleet/status/README.md" in paths(repo)


def test_a_sha256_repository_works(tmp_path):
    git(tmp_path, "init", "--object-format=sha256", "--initial-branch=main", "repo")
    repo = fleet(tmp_path / "repo", extra={"reconciler.yaml": "staleAfter: 1h\n"})
    reconcile(repo, "--hub", export_file(tmp_path, 1))
    assert read_yaml(repo, "HEAD", "status/provenance.yaml")["exportDigest"] == head(repo, "HEAD:hub")


def test_a_status_branch_leaves_main_and_its_files_alone(tmp_path):
    repo = fleet(tmp_path / "repo", extra={"reconciler.yaml": "statusBranch: fleet/status\n"})
    start_work(repo)
    reconcile(repo)
    assert "export-on-other-branch" in codes(reconcile(repo))
    reconcile(repo, "--hub", export_file(tmp_path, 3))
    assert subjects(repo) == ["Start"]
    assert len(subjects(repo, "fleet/status")) == 2
    assert {path.partition("/")[0] for path in paths(repo, "fleet/status")} == {"hub", "status"}
    assert_only_work_is_pending(repo)
    assert_verified(repo)


def test_an_uncommitted_export_beside_a_status_branch_is_named(tmp_path):
    repo = fleet(tmp_path / "repo", export=False, extra={"reconciler.yaml": "statusBranch: status\n"})
    write(repo, {"hub/export.json": as_export(items(1)), "hub/.gitignore": "*"})
    assert "would start without one" in refusal(repo)
    assert reconcile(repo, "--hub", repo / "hub")["runs"][0]["verdict"] == "holds"
    (repo / "hub/.gitignore").unlink()
    assert "export-on-other-branch" in codes(reconcile(repo))


def test_a_status_branch_that_is_checked_out_is_kept_in_step_and_never_read_as_manifests(tmp_path):
    repo = fleet(tmp_path / "repo", extra={"reconciler.yaml": "statusBranch: status\n"})
    reconcile(repo)
    git(repo, "worktree", "add", tmp_path / "view", "status")
    assert reconcile(repo, "--hub", export_file(tmp_path, 3))["commit"] == head(tmp_path / "view")
    assert git(tmp_path / "view", "status", "--porcelain") == ""
    assert "status branch" in refusal(tmp_path / "view")


@pytest.mark.parametrize(
    ("config", "arguments", "expected"),
    [
        pytest.param("", [], "KubeFleet reconciler|KubeFleet reconciler", id="none"),
        pytest.param("[user]\nname=Own\nemail=own@example.com", [], "Own|Own", id="gits-own"),
        pytest.param("", ["--author", "Bot <bot@example.com>"], "Bot|Bot", id="author"),
        pytest.param(
            "[user]\nname=Own\nemail=own@example.com", ["--committer", "CI <c@example.com>"], "Own|CI", id="both"
        ),
    ],
)
def test_identity(tmp_path, monkeypatch, config, arguments, expected):
    repo = fleet(tmp_path / "repo")
    (tmp_path / "gitconfig").write_text(config)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    reconcile(repo, *arguments)
    assert git(repo, "log", "-1", "--format=%an|%cn") == expected
    assert (tmp_path / "gitconfig").read_text() == config


def test_signing_and_skip_ci_are_settings(tmp_path):
    key = tmp_path / "key"
    subprocess.run([need("ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    chosen = {"commit": {"sign": True, "skipCi": True, "author": "Bot <bot@example.com>"}}
    repo = fleet(tmp_path / "repo", extra={"reconciler.yaml": yaml.safe_dump(chosen)})
    git(repo, "config", "gpg.format", "ssh")
    assert "user.signingKey" in refusal(repo)
    (tmp_path / "signers").write_text("bot@example.com " + key.with_suffix(".pub").read_text())
    git(repo, "config", "user.signingKey", key)
    git(repo, "config", "gpg.ssh.allowedSignersFile", tmp_path / "signers")
    reconcile(repo)
    assert git(repo, "log", "-1", "--format=%G? %an") == "G Bot"
    assert subjects(repo)[0].endswith(" [skip ci]")


def test_a_merge_under_way_stops_the_pass(tmp_path):
    repo = fleet(tmp_path / "repo")
    git(repo, "checkout", "-b", "side")
    commit(repo, {"a": ""})
    git(repo, "checkout", "main")
    git(repo, "merge", "--no-commit", "--no-ff", "side")
    assert "merge is under way" in refusal(repo)


@pytest.mark.parametrize("lock", ["index.lock", "HEAD.lock", "refs/heads/main.lock"])
def test_a_lock_of_the_users_git_is_never_removed(tmp_path, monkeypatch, lock):
    monkeypatch.setattr(locks, "INDEX_WAIT", 0.1)
    repo = fleet(tmp_path / "repo")
    (repo / ".git" / lock).touch()
    for _ in range(2):
        assert lock in refusal(repo)
    (repo / ".git" / lock).unlink()
    assert reconcile(repo)["commit"]


def test_dubious_ownership_and_an_empty_repository_are_named(tmp_path):
    git(tmp_path, "init", "empty")
    assert "no commit yet" in refusal(tmp_path / "empty")
    result = run("reconcile", "--repo", fleet(tmp_path / "repo"), env={"GIT_TEST_ASSUME_DIFFERENT_OWNER": "1"})
    assert (result.exit_code, "safe.directory" in result.stderr) == (3, True)


@pytest.mark.parametrize("arguments", [[], ["--status-branch", "status"]])
def test_a_secret_reaches_no_object_that_we_write_and_no_output(tmp_path, arguments):
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "pin", "namespace": "shop"}}
    secret["stringData"] = {"pin": "424242"}
    secret["metadata"]["annotations"] = {"kubectl.kubernetes.io/last-applied-configuration": json.dumps(secret)}
    objects = items(3)
    for each in objects:
        if each["kind"] == "ClusterResourceSnapshot":
            each["spec"]["selectedResources"].append(secret)
    invalid = json.dumps({**secret, "stringData": {"pin": 424242}})
    repo = fleet(tmp_path / "repo", 3, export=False, extra={"manifests/secret.json": invalid})
    theirs = head(repo, "HEAD:manifests/secret.json")
    result = run("reconcile", "--repo", repo, "--hub", export_file(tmp_path, 3, objects), *arguments)
    listing = git(repo, "cat-file", "--batch-all-objects", "--batch-check=%(objecttype) %(objectname)").splitlines()
    texts = [
        git(repo, "cat-file", *each.split()) for each in listing if not each.startswith(("tree", f"blob {theirs}"))
    ]
    texts += [file.read_text() for file in (repo / ".git/reconciler").iterdir()]
    assert result.exit_code == 0
    assert any('"pin"' in text for text in texts)
    assert not any("424242" in text or "NDI0MjQy" in text for text in [*texts, result.output])
