"""The command, from a CI job's variables to the comment and the exit code."""

import base64
import json

import pytest

from reconciler.adapters.forges.comments import marker
from tests.adapters.forges.pull_request import CLUSTER_FILE, HARMLESS, checkout
from tests.support import gitrepos
from tests.support.cli import run
from tests.support.forge_servers import TOKEN, Azure, GitHub, Mishap

ENCODED = base64.b64encode(b"424242").decode()


@pytest.fixture
def repo(tmp_path):
    return checkout(tmp_path / "repo")


def comment(repo, forge, *arguments, **env):
    result = run("comment", "--repo", repo, *arguments, env={**forge.env, **env})
    assert TOKEN not in result.output
    return result


def test_the_comment_follows_each_push(repo, forge):
    assert comment(repo, forge).exit_code == 1
    (only,) = forge.comments
    assert "aborts shop-1-1" in only.body.splitlines()[0]
    assert gitrepos.head(repo) in only.body
    assert f"]({forge.url}/" in only.body

    gitrepos.commit(repo, HARMLESS)
    result = comment(repo, forge)
    assert (result.exit_code, forge.comments) == (0, [only])
    assert "aborts" not in only.body
    assert "Comment updated" in result.stderr


def test_flags_stand_in_for_the_variables(repo, forge):
    where = ("--forge", forge.name, "--api-url", forge.url + forge.root, "--repository", forge.repository)
    result = run(
        "comment", "--repo", repo, "--base", "main", *where, "--pull-request", 5, env={"RECONCILER_TOKEN": TOKEN}
    )
    assert result.exit_code == 1
    assert f"]({forge.url}/acme/" in forge.comments[0].body


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ("", "--forge"),
        ("--forge github", "--pull-request"),
        ("--forge github --pull-request 5 --repository a/b", "--api-url"),
        ("--forge gitea --pull-request 5 --repository a/b --api-url http://me:hunter2@127.0.0.1/", "--api-url"),
        ("--forge gitea --pull-request 5 --repository ../b --api-url http://127.0.0.1/", "--repository"),
        ("--comment-id a-->b", "--comment-id"),
    ],
)
def test_what_is_missing_is_named(tmp_path, arguments, named):
    result = run("comment", "--repo", tmp_path, *arguments.split())
    assert result.exit_code == 2
    assert named in result.stderr.splitlines()[-1]
    assert "hunter2" not in result.output


@pytest.mark.parametrize(("change", "code"), [({}, 1), (HARMLESS, 0)], ids=["failing", "passing"])
@pytest.mark.parametrize("token", [TOKEN, ""], ids=["read-only", "none"])
def test_without_the_right_to_write_it_warns_and_keeps_the_plans_exit_code(repo, github, tmp_path, token, change, code):
    gitrepos.commit(repo, change)
    github.read_only = True
    summary = tmp_path / "summary.md"
    result = comment(repo, github, GITHUB_TOKEN=token, GITHUB_STEP_SUMMARY=str(summary))
    assert (result.exit_code, github.comments) == (code, [])
    assert "warning: no comment was written" in result.stderr
    assert "pull-requests: write" in result.stderr
    assert summary.read_text().splitlines()[0].endswith(result.stdout.splitlines()[0])


def test_a_merge_queue_is_planned_against_its_branch_and_gets_no_comment(repo, github):
    result = comment(repo, github, GITHUB_REF="refs/heads/gh-readonly-queue/main/pr-5-0a1b", GITHUB_BASE_REF="")
    assert (result.exit_code, github.requests) == (1, [])
    assert "Merging aborts shop-1-1" in result.stdout


def test_the_jobs_own_token_goes_to_no_other_server(repo, github):
    with GitHub() as other:
        result = comment(repo, github, "--api-url", other.url + other.root)
    assert other.requests == []
    assert "no token in RECONCILER_TOKEN" in result.stderr


def test_a_plan_that_cannot_be_made_withdraws_the_earlier_verdict(repo, github):
    gitrepos.commit(repo, HARMLESS)
    assert comment(repo, github).exit_code == 0
    gitrepos.commit(repo, {"reconciler.yaml": "'@everyone': 1\n"})
    assert comment(repo, github).exit_code == 3
    (only,) = github.comments
    assert "could not be planned" in only.body.splitlines()[0]
    assert "reconciler.yaml" in only.body


def test_a_forge_that_stays_down_is_a_failure_to_run(repo, github):
    github.mishaps.append(Mishap("GET", 503, times=100))
    result = comment(repo, github, "--retry-for", 0)
    assert result.exit_code == 3
    assert "aborts shop-1-1" in result.stdout


def test_an_azure_thread_is_active_only_while_the_plan_fails(repo):
    with Azure() as azure:
        comment(repo, azure)
        assert azure.comments[0].status == "active"
        gitrepos.commit(repo, HARMLESS)
        comment(repo, azure)
        assert azure.comments[0].status == "closed"


def test_links_and_annotations_name_files_from_the_git_root(tmp_path, github):
    repo = checkout(tmp_path / "repo", folder="my fleet/")
    result = comment(repo / "my fleet", github, "--output", "github")
    assert f"::error file=my fleet/{CLUSTER_FILE},line=" in result.stdout
    assert f"/blob/{gitrepos.head(repo)}/my%20fleet/{CLUSTER_FILE}#L" in github.comments[0].body


def test_five_thousand_findings_fit_when_creating_and_when_editing(repo, github):
    # Three errors each, and the branch aborts a run.
    gitrepos.commit(repo, {"manifests/broken.yaml": "---\napiVersion: v1\nkind: ConfigMap\nkind: Twice\n" * 1667})
    for method in ("POST", "PATCH"):
        gitrepos.commit(repo, message=method)
        assert comment(repo, github, "--output", "github").exit_code == 1
        (only,) = github.comments
        assert github.writes[-1] == method
        assert only.body.endswith(marker("plan"))
        assert only.body.count("```") % 2 == 0
        assert only.body.count("<details") == only.body.count("</details>")
        assert "(5,002 errors" in only.body.splitlines()[0]
        assert "left out" in only.body.lower()


def test_a_secrets_value_reaches_no_comment_summary_or_view(tmp_path, github):
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "pin", "namespace": "shop"}}
    applied = {
        "kubectl.kubernetes.io/last-applied-configuration": json.dumps({**secret, "stringData": {"pin": 424242}})
    }
    valid = {**secret, "metadata": {**secret["metadata"], "annotations": applied}, "stringData": {"pin": "424242"}}
    invalid = {**secret, "metadata": {"name": "bad", "namespace": "shop"}, "stringData": {"pin": 424242}}
    fleet = {"apiVersion": "placement.kubernetes-fleet.io/v1beta1", "metadata": {"name": "pin", "namespace": "shop"}}
    inner = {**valid, "metadata": {"name": "inner", "namespace": "shop"}}
    envelope = {**fleet, "kind": "ResourceEnvelope", "data": {"inner.yaml": inner}}
    patch = {"op": "add", "path": "/data", "value": {"pin": ENCODED}}
    spec = {
        "resourceSelectors": [{"group": "", "version": "v1", "kind": "Secret", "name": "pin"}],
        "policy": {"overrideRules": [{"clusterSelector": {"clusterSelectorTerms": []}, "jsonPatchOverrides": [patch]}]},
    }
    objects = (valid, invalid, envelope, {**fleet, "kind": "ResourceOverride", "spec": spec})
    repo = checkout(tmp_path / "repo", {f"manifests/{n}.json": json.dumps(each) for n, each in enumerate(objects)})
    summary = tmp_path / "summary.md"
    outputs = [
        comment(repo, github, "--output", view, GITHUB_STEP_SUMMARY=str(summary)).output
        for view in ("text", "sarif", "github", "gitlab", "junit")
    ]
    everything = "".join([*outputs, summary.read_text(), github.comments[0].body])
    assert "424242" not in everything
    assert ENCODED not in everything
    assert "pin" in github.comments[0].body
