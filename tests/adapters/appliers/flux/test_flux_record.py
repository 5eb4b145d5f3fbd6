"""After the merge, and in other clones."""

import pytest

from reconciler.adapters.appliers.this_repository import identity_of
from tests.adapters.appliers.flux.repos import (
    CONFIG,
    PLACEMENT,
    SHOP,
    SYNC,
    URL,
    WEB,
    grave,
    kustomization,
    placement,
    start,
    sync,
)
from tests.support import gitrepos
from tests.support.cli import run, run_json
from tests.support.recordings import Case


def deletes_placement(repo):
    return any(finding.startswith("placement-deleted") for finding in grave(run_json("plan", "--repo", repo)[1]))


@pytest.mark.parametrize("is_recorded", [True, False], ids=["by-the-record", "by-history"])
@pytest.mark.parametrize(
    ("base", "change", "is_deleted"),
    [
        pytest.param({}, {PLACEMENT: None}, True, id="pruned"),
        pytest.param({PLACEMENT: placement(mark="prune: disabled")}, {PLACEMENT: None}, False, id="protected"),
        pytest.param({}, {SHOP: None}, True, id="with-its-owner"),
        pytest.param({SHOP: kustomization(deletionPolicy="Orphan")}, {SHOP: None}, False, id="orphaned"),
        pytest.param({}, {"apps/shop/values.yaml": "a: 1"}, False, id="source-fails"),
    ],
)
def test_a_merged_deletion_is_judged_by_its_owner(tmp_path, base, change, is_deleted, is_recorded):
    repo = start(tmp_path / "repo", base)
    if is_recorded:
        assert run("reconcile", "--repo", repo).exit_code == 0
    gitrepos.commit(repo, change)
    assert deletes_placement(repo) == is_deleted
    run("reconcile", "--repo", repo)
    assert deletes_placement(repo) == is_deleted


def test_what_left_git_during_a_suspension_goes_when_it_ends(tmp_path):
    repo = start(tmp_path / "repo")
    for change in ({}, {SHOP: kustomization(suspend=True)}, {PLACEMENT: None}):
        gitrepos.commit(repo, change)
        run("reconcile", "--repo", repo)
        assert not deletes_placement(repo)
    gitrepos.commit(repo, {SHOP: kustomization()})
    assert deletes_placement(repo)


def test_a_clone_with_another_remote_replays_the_record(tmp_path):
    repo = start(tmp_path / "repo")
    for change in ({}, {WEB: None}):
        gitrepos.commit(repo, change)
        run("reconcile", "--repo", repo)
    assert "git.example/fleet#main" in (repo / "status/provenance.yaml").read_text()
    result = run("verify", "--repo", gitrepos.clone(repo, tmp_path / "clone"))
    assert result.exit_code == 0, result.output


def test_paths_start_at_the_top_of_the_git_repository(tmp_path):
    repo = start(tmp_path / "repo")
    (repo / "fleet").mkdir()
    gitrepos.git(repo, "mv", "apps", "clusters", "hub", "reconciler.yaml", "fleet")
    for file in (repo / "fleet/clusters").rglob("*.yaml"):
        file.write_text(file.read_text().replace("path: ./", "path: ./fleet/"))
    _, document = run_json("plan", "--repo", repo / "fleet")
    assert (grave(document), [each["inGit"] for each in document["placements"]]) == ([], [True])


@pytest.mark.parametrize(
    "spellings",
    [
        [
            "https://user:token@GitHub.com/org/fleet.git/",
            "git@github.com:org/fleet",
            "ssh://git@ssh.github.com:443/org/fleet",
        ],
        ["https://org@dev.azure.com/org/team/_git/fleet", "git@ssh.dev.azure.com:v3/org/team/fleet"],
        ["https://org.visualstudio.com/team/_git/fleet", "ssh://git@ssh.dev.azure.com/v3/org/team/fleet"],
        ["https://git.example/scm/team/fleet.git", "ssh://git@git.example:7999/team/fleet.git"],
        ["file:///srv/fleet.git", "/srv/fleet.git"],
    ],
)
def test_spellings_of_a_url_name_one_repository(spellings):
    (identity,) = set(map(identity_of, spellings))
    assert "token" not in identity
    assert identity != identity_of(spellings[0].replace("fleet", "fleet2"))


OCI = {"sourceRef": {"kind": "OCIRepository", "name": "apps"}}


@pytest.mark.parametrize(
    ("change", "step"),
    [
        pytest.param({}, "nothing", id="all-is-read"),
        pytest.param({"apps/team/values.yaml": "a: 1"}, "nothing", id="another-source-fails"),
        pytest.param({"apps/web/values.yaml": "a: 1"}, "blocked", id="its-source-fails"),
        pytest.param({SHOP: kustomization(path="apps/web", **OCI)}, "notice", id="its-source-is-elsewhere"),
        pytest.param({SHOP: kustomization(path="apps/web", suspend=True)}, "notice", id="its-source-is-suspended"),
    ],
)
def test_a_release_needs_the_sources_of_its_own_objects(tmp_path, change, step):
    repo = Case("lifecycle/07-succeeded").write(tmp_path / "repo")
    files = {
        "reconciler.yaml": f"{CONFIG}repositories: [{URL}]",
        SYNC: sync() + kustomization("rollout", "manifests") + kustomization("team", "apps/team"),
        SHOP: kustomization(path="apps/web"),
        "apps/team/.gitkeep": "",
        "apps/web/workloads.yaml": (repo / "manifests/workloads.yaml").read_text(),
        "manifests/workloads.yaml": None,
    }
    run("reconcile", "--repo", gitrepos.init(repo, files))
    gitrepos.commit(repo, change)
    code, document = run_json("release", "shop", "--dry-run", "--repo", repo)
    assert (document["step"], code) == (step, step == "blocked")
