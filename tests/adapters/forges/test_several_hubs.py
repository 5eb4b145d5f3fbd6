"""Hubs in folders of one git repository, and comments that must not outlive their truth."""

import pytest

from reconciler.adapters.forges.comments import marker
from tests.adapters.forges.pull_request import CASE, HARMLESS, RELABEL, checkout, cluster
from tests.support import gitrepos
from tests.support.cli import run
from tests.support.forge_servers import GitHub, Mishap


def two_hubs(repo, second):
    other = {second + path: data for path, data in {**CASE.files, **cluster()}.items()}
    gitrepos.write(repo, other)
    return checkout(repo, folder="hubs/eu/")


@pytest.mark.parametrize("second", ["hubs/us/", "a --> b/", ""], ids=["folder", "odd-name", "root"])
def test_each_folder_keeps_a_comment_of_its_own(tmp_path, forge, second):
    repo = two_hubs(tmp_path / "repo", second)
    for _ in range(2):
        exits = [run("comment", "--repo", repo / each, env=forge.env).exit_code for each in ("hubs/eu", second)]
        assert exits == [1, 0]
    failing, passing = (each.body for each in forge.comments)
    assert "❌" in failing.splitlines()[0]
    assert failing.splitlines()[1] == "For the hub in `hubs/eu`."
    assert "❌" not in passing
    assert passing.endswith(marker("plan")) == ("For the hub in" not in passing) == (not second)


def test_a_given_name_outranks_the_folder(tmp_path, forge):
    repo = two_hubs(tmp_path / "repo", "hubs/us/")
    run("comment", "--repo", repo / "hubs/eu", "--comment-id", "plan", env=forge.env)
    assert forge.comments[0].body.endswith(marker("plan"))


@pytest.mark.parametrize("forge", [GitHub], indirect=True)
def test_a_rejected_text_does_not_leave_the_earlier_verdict(tmp_path, forge):
    repo = checkout(tmp_path / "repo", HARMLESS)
    run("comment", "--repo", repo, env=forge.env)
    gitrepos.commit(repo, RELABEL)
    forge.mishaps.append(Mishap("PATCH", 413))
    assert run("comment", "--repo", repo, env=forge.env).exit_code == 3
    (only,) = forge.comments
    assert only.body.startswith("### The plan of this change could not be posted")
