"""format1/ is a status folder as the first release wrote it. Never rewrite it: every later release must open it."""

import shutil
from pathlib import Path

from reconciler.adapters.files.dir_tree import DirTree
from reconciler.adapters.status.reading import read_prior_state, read_provenance, read_status
from tests.support import gitrepos
from tests.support.cli import run_json
from tests.support.lifecycle import items, manifests, record

SAMPLE = Path(__file__).parent / "format1"


def test_it_is_read():
    tree = DirTree(SAMPLE)
    earlier = read_prior_state(tree, "status")
    second = earlier.runs["", "shop-1-1"]
    assert (second.verdict, second.finished, second.uid) == ("succeeded", True, "7e45167a-f85a-4751-b30b-dc5d78f3b101")
    assert [stage.clusters for stage in second.outline.stages] == [
        ("staging-1",),
        ("canary-us", "canary-eu"),
        ("prod-eu", "prod-us"),
    ]
    assert (second.outline.emptied, second.outline.overrides["prod-eu"]) == (("prod-ap",), ("shop/scale-0",))
    assert ("apps", "Deployment", "shop", "web") in earlier.inventory
    assert read_status(tree, "status").placements["", "shop"].events[-1].event == "PlacementRolloutCompleted"
    assert read_provenance(tree, "status").tool_version == "0.1.0"


def test_a_pass_goes_on_from_it_and_history_keeps_what_only_it_knows(tmp_path):
    repo = gitrepos.init(shutil.copytree(SAMPLE, tmp_path / "repo"))
    outcome = record(repo, items(10), manifests(10))
    assert [each.event for each in outcome.transitions if not each.event.startswith("finding")] == []
    _, document = run_json("history", "shop-1-0", "--repo", repo)
    assert [each["at"] for each in document["runs"][0]["events"] if each["event"] == "stopped"] == [
        "2026-12-25T10:53:11Z"
    ]
