"""Uncommitted files are named wherever a followed source reads them."""

import pytest

from tests.adapters.appliers.flux.repos import WEB, WORKLOADS, config_map, start, web
from tests.support import gitrepos
from tests.support.cli import run_json

EDITS = {WEB: web("2.0"), "apps/shop/new.yaml": config_map("new"), WORKLOADS: None}


@pytest.fixture
def repo(tmp_path):
    repo = start(tmp_path / "repo")
    gitrepos.write(repo, {**EDITS, "apps/unused/a.yaml": config_map("a"), "README.md": "Hello"})
    return repo


def test_a_review_lists_them(repo):
    assert run_json("plan", "--repo", repo, "--base", "main")[1]["base"]["uncommitted"] == sorted(EDITS)


def test_a_pass_warns_of_them_also_when_it_is_idle(repo):
    for _ in range(2):
        findings = run_json("reconcile", "--repo", repo)[1]["findings"]
        (message,) = (found["message"] for found in findings if found["code"] == "uncommitted-manifests")
        assert all(path in message for path in EDITS)
        assert "unused" not in message
