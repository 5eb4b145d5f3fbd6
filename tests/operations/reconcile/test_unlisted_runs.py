"""kubectl's export has no runs, either since the hub has none or since it was refused them."""

import json

from tests.operations.reconcile.support import export_file, fleet, items, reconcile, refusal
from tests.support.cli import run
from tests.support.lifecycle import without_runs
from tests.support.scenario import API


def test_a_run_in_flight_is_gone_only_if_its_kind_was_listed(tmp_path):
    repo = fleet(tmp_path / "repo", 3, export=False)
    reconcile(repo, "--hub", export_file(tmp_path, 3))
    given = export_file(tmp_path, 3, without_runs(items(3)))
    assert "export-incomplete" in refusal(repo, "--hub", given)

    unlisted = given.read_text()
    given.write_text(unlisted + json.dumps({"apiVersion": API, "kind": "ClusterStagedUpdateRunList", "items": []}))
    assert "gone from the hub" in reconcile(repo, "--hub", given)["subject"]
    given.write_text(unlisted)
    assert run("reconcile", "--repo", repo, "--hub", given).exit_code == 0
