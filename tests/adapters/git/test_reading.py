import os

import pytest

from reconciler.adapters.git.repository import Repository, without_credentials
from reconciler.model.findings import CannotRun
from reconciler.model.settings import Config
from tests.support.gitrepos import clone, commit, git, head, init, publish


def files_of(tree, folder=""):
    paths = [entry.path for entry in tree.entries(folder) if not entry.problem]
    return dict(zip(paths, tree.read_many(paths), strict=True))


def test_a_tree_holds_the_committed_bytes_and_not_the_work_tree(tmp_path):
    files = {"a/empty": b"", "a/é b\n.yaml": b"\xff\xfe\0\n\n", "a.b": b"x", "ab/c": b"y"}
    repo = init(tmp_path, files)
    (repo / "a.b").write_text("edited")
    tree = Repository.open(repo).tree("HEAD")
    assert files_of(tree) == files
    assert [(each.path, each.size) for each in tree.entries("a")] == [("a/empty", 0), ("a/é b\n.yaml", 5)]
    assert tree.read("a.b") == b"x"
    assert tree.entries("absent") == []
    with pytest.raises(FileNotFoundError):
        tree.read("a")


def test_a_subfolder_is_the_root_of_its_trees(tmp_path):
    repo = init(tmp_path, {"fleet [eu]/manifests/a.yaml": "a", "other": "b"})
    tree = Repository.open(repo / "fleet [eu]").tree("HEAD")
    assert files_of(tree) == {"manifests/a.yaml": b"a"}
    with pytest.raises(FileNotFoundError):
        tree.read("../other")


def test_links_are_followed_only_inside_the_tree(tmp_path):
    repo = init(tmp_path, {"shared/a.yaml": "a", "m/keep": ""})
    links = {"file": "../shared/a.yaml", "folder": "../shared", "out": "../..", "root": "/x", "self": ".", "void": "no"}
    for name, target in links.items():
        (repo / "m" / name).symlink_to(target)
    commit(repo)
    tree = Repository.open(repo).tree("HEAD")
    assert files_of(tree, "m") == {"m/file": b"a", "m/folder/a.yaml": b"a", "m/keep": b""}
    problems = {each.path: each.problem.split()[-1] for each in tree.entries("m") if each.problem}
    assert problems == {"m/out": "repository", "m/root": "repository", "m/self": "circle", "m/void": "nothing"}


def test_a_folder_outside_git_is_named(tmp_path):
    with pytest.raises(CannotRun, match="not in a git repository"):
        Repository.open(tmp_path)


def test_dubious_ownership_is_reported_with_the_fix_for_that_path(tmp_path, monkeypatch):
    repo = init(tmp_path, {"fleet/a": ""})
    monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
    with pytest.raises(CannotRun, match="another user owns it") as caught:
        Repository.open(repo / "fleet")
    assert caught.value.hint.endswith(f"safe.directory {repo}")
    assert os.listdir(os.environ["HOME"]) == []


def test_the_status_tip_is_the_newer_branch_and_the_shared_one_if_they_diverge(tmp_path):
    repo = init(tmp_path / "repo")
    other = clone(publish(repo, tmp_path / "remote"), tmp_path / "other")
    repository, config = Repository.open(repo), Config(status_branch="main")
    assert repository.status_tip(Config(status_branch="absent")) is None
    ahead = commit(repo, {"a": ""})
    assert repository.status_tip(config) == ahead
    commit(other, {"b": ""})
    git(other, "push")
    git(repo, "fetch")
    assert repository.status_tip(config) == head(other)


@pytest.mark.parametrize(
    "url",
    ["https://bot:424242@host/a.git", "https://424242@host/a", "https://bot:p@424242@host/a", "http://host/a?t=424242"],
)
def test_credentials_are_cut_from_urls(url):
    shown = without_credentials(f"fatal: unable to access '{url}': refused")
    assert "424242" not in shown
    assert "host/a" in shown
