"""Reviews of manifests that another tool has rendered."""

import pytest

from tests.adapters.forges.pull_request import CASE, CLUSTER_FILE, HARMLESS, RELABEL, checkout, cluster
from tests.support import gitrepos
from tests.support.cli import run, run_json

BASE = {path: data.decode() for path, data in CASE.files.items() if path.startswith("manifests/")} | cluster()
SECRET = "apiVersion: v1\nkind: Secret\nmetadata: {name: db, namespace: shop}\nstringData: {pin: %s}\n"
FLUX = """\
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: fleet, namespace: %s}
spec: {values: {tag: %s}}
"""


def joined(files):
    return "\n---\n".join(files.values())


def without_placement():
    documents = joined(BASE).split("\n---\n")
    return "\n---\n".join(text for text in documents if "\nkind: ClusterResourcePlacement\n" not in f"\n{text}")


@pytest.fixture
def repo(tmp_path, monkeypatch):
    """No git, and no manifests of its own."""
    gitrepos.write(tmp_path, {path: data for path, data in CASE.files.items() if path not in BASE})
    gitrepos.write(tmp_path, {"base.yaml": joined(BASE)})
    monkeypatch.chdir(tmp_path)
    return tmp_path


def review(repo, merged, *more):
    gitrepos.write(repo, {"new.yaml": merged})
    return run_json("plan", "--manifests", "new.yaml", "--base-manifests", "base.yaml", *more)


def test_the_same_objects_change_nothing(repo):
    code, report = review(repo, "# Rendered again.\n" + joined(BASE), "--detailed-exitcode")
    assert (code, report["verdict"]) == (0, "Merging changes no manifest")


def test_a_finding_has_the_rendered_line(repo):
    gitrepos.write(repo / "out", {**BASE, **RELABEL, "off.yaml": "---\n# Source: off.yaml\n", "NOTES.txt": "a: ["})
    result = run("plan", "--manifests", repo / "out", "--base-manifests", "-", stdin=joined(BASE))
    assert (result.exit_code, "Merging aborts shop-1-1" in result.stdout) == (1, True)
    assert f"at out/{CLUSTER_FILE}:6:10\n     6 |     env: prod\n" in result.stdout


def test_a_deletion_must_be_meant(repo):
    code, report = review(repo, without_placement())
    assert (code, "cannot be undone: placement-deleted shop" in report["verdict"]) == (1, True)
    _, report = review(repo, without_placement(), "--allow", "placement-deleted:shop")
    assert report["verdict"].startswith("Allowed: placement-deleted shop")


@pytest.mark.parametrize("output", ["text", "json", "markdown"])
def test_a_rotated_secret_is_a_change_and_is_not_shown(repo, output):
    sides = {name: joined({**BASE, "s": SECRET % pin}) for name, pin in (("base.yaml", "x4242"), ("new.yaml", "y4242"))}
    gitrepos.write(repo, sides)
    result = run(
        "plan", "--manifests", "new.yaml", "--base-manifests", "base.yaml", "-o", output, "--detailed-exitcode"
    )
    assert (result.exit_code, "Secret/shop/db" in result.stdout, "4242" in result.output) == (4, True, False)


@pytest.mark.parametrize("failed", ["", "# nothing\n", "null\n", "Error: no chart\n", "apiVersion: v1\nkind: [\n"])
@pytest.mark.parametrize("sides", [["new"], ["base"], ["base", "new"]], ids="+".join)
def test_failed_output_is_neither_a_deletion_nor_no_change(repo, failed, sides):
    gitrepos.write(repo, {"new.yaml": joined(BASE)} | {f"{side}.yaml": failed for side in sides})
    result = run("plan", "--manifests", "new.yaml", "--base-manifests", "base.yaml")
    assert result.exit_code == (3 if "base" in sides else 1)
    assert f"{sides[0]}.yaml" in result.output
    assert not any(words in result.output for words in ("deletes", "changes no manifest"))


@pytest.mark.parametrize(
    "files",
    [{"README.md": "x"}, {**HARMLESS, "shop.yaml": ""}, {**HARMLESS, "kustomization.yaml": "resources: []"}],
    ids=["no-manifest", "one-empty-file", "sources"],
)
def test_a_folder_that_was_not_rendered_deletes_nothing(repo, files):
    gitrepos.write(repo / "out", files)
    result = run("plan", "--manifests", "out", "--base-manifests", "base.yaml")
    assert (result.exit_code, "deletes" in result.stdout) == (1, False)


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        ("--base-manifests base.yaml", 2),
        ("--manifests - --base-manifests -", 2),
        ("--manifests ./base.yaml --base-manifests base.yaml", 2),
        ("--manifests missing.yaml --base-manifests base.yaml", 3),
    ],
)
def test_two_sides_are_needed(repo, arguments, code):
    assert run("plan", *arguments.split()).exit_code == code


@pytest.mark.parametrize(("namespace", "warns"), [("flux-system", True), ("shop", False)])
def test_an_edit_of_the_hubs_applier_earns_no_tick(repo, namespace, warns):
    gitrepos.write(repo, {"base.yaml": joined({**BASE, "f": FLUX % (namespace, "a")})})
    _, report = review(repo, joined({**BASE, "f": FLUX % (namespace, "b")}))
    assert ("source-not-read" in [each["code"] for each in report["findings"]]) == warns


def test_with_a_base_its_settings_and_the_trailers_count(tmp_path, monkeypatch):
    repo = checkout(tmp_path, {"reconciler.yaml": "staleAfter: 0s\nprune: false\n"})
    monkeypatch.chdir(repo)
    gitrepos.write(repo, {"base.yaml": joined(BASE)})
    code, report = review(repo, without_placement(), "--base", "main")
    assert (code, report["base"]["uncommitted"]) == (1, [])
    assert "cannot be undone: placement-deleted shop" in report["verdict"]
    gitrepos.git(repo, "commit", "--allow-empty", "-m", "Retire the shop\n\nFleet-Allow: placement-deleted shop")
    assert review(repo, without_placement(), "--base", "main")[1]["verdict"].startswith("Allowed: ")


def test_the_sides_are_compared_though_git_has_no_change(tmp_path):
    repo = checkout(tmp_path, {"reconciler.yaml": "staleAfter: 0s\n"})
    gitrepos.write(tmp_path, {"base.yaml": joined(BASE)})
    sides = ("--base-manifests", tmp_path / "base.yaml", "--manifests", "-")
    result = run("plan", "--repo", repo, "--base", "HEAD", *sides, stdin=without_placement())
    assert (result.exit_code, "placement-deleted" in result.stdout) == (1, True)


@pytest.mark.parametrize("in_git", [True, False])
def test_a_comment_links_to_no_rendered_file(repo, github, in_git):
    if in_git:
        checkout(repo, {"values.txt": "prod"})
    gitrepos.write(repo, {"new.yaml": joined({**BASE, **RELABEL})})
    result = run("comment", "--manifests", "new.yaml", "--base-manifests", "base.yaml", env=github.env)
    body = github.comments[0].body
    assert (result.exit_code, "aborts shop-1-1" in body, "origin/main" in body) == (1, True, in_git)
    assert ("new.yaml" in body, "/new.yaml" in body) == (True, False)
