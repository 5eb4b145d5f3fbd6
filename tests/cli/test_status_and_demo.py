"""`status`, `demo`, the example and the text of a plan."""

import shutil

from reconciler.cli.views.console import Page
from reconciler.model.shipped_files import EXAMPLES
from tests.support.cli import run, run_json
from tests.support.gitrepos import git
from tests.support.recordings import Case
from tests.support.scenario import Scenario


def test_the_example_raises_no_warning():
    result = run("plan", "--repo", EXAMPLES / "repo", "--fail-on", "warning")
    rows = [" ".join(line.split()) for line in result.stdout.splitlines()]
    assert result.exit_code == 0
    assert "canary 0/2 2 - approval canary-us, canary-eu" in rows


def test_the_demo_plays_a_rollout_and_catches_a_relabel(tmp_path):
    repo = tmp_path / "a démo"
    result = run("demo", repo)
    assert result.exit_code == 0
    assert "Merging aborts shop-1-0, now in stage canary" in result.stdout
    assert ("+        image: example.com/web:1.1" in result.stdout) == bool(shutil.which("helm"))
    assert git(repo, "log", "-1", "--format=%s") == "shop-1-0: succeeded"
    assert git(repo, "status", "--porcelain") == ""
    assert run("verify", "--repo", repo).exit_code == 0
    assert run("demo", repo).exit_code == 3


def test_status_says_what_a_run_waits_for_and_what_is_unreleased(tmp_path):
    shop = Scenario("lifecycle/03-awaiting-approval")
    shop.set_image("example.com/web:2")
    repo = shop.write(tmp_path)
    exit_code, status = run_json("status", "--repo", repo)
    (wait,) = status["runs"][0]["waitingFor"]
    assert (exit_code, wait["what"], wait["approval"]) == (0, "approval", "shop-1-0-after-canary")
    assert [each["when"] for each in status["unreleased"]] == ["by-run", "not-yet"]
    assert wait["command"] in run("status", "--repo", repo).stdout


def test_a_finding_shows_its_source_line(tmp_path):
    result = run("plan", "--repo", Case("whatif/in-flight-moved").write(tmp_path))
    assert "at manifests/clusters.yaml:6:10\n     6 |     env: prod\n" in result.stdout


def test_a_page_holds_no_command_for_a_terminal_or_a_ci_runner():
    page = Page()
    page.line("  ::error::x \x1b[2J\n##vso[task.complete] ##[group]")
    assert page.text() == "  : :error::x \\x1b[2J\\n## vso[task.complete] ## [group]\n"


def test_an_export_among_the_manifests_is_not_read_as_one(tmp_path):
    shop = Scenario("lifecycle/01-initialized")
    (tmp_path / "all.yaml").write_text(shop.text())
    (tmp_path / "values.yaml").write_text("replicas: 2\n")
    export = (shop.write_export(tmp_path) / "hub/export.json").rename(tmp_path / "export [1].json")
    exit_code, plan = run_json("plan", "--repo", tmp_path, "--hub", export)
    assert (exit_code, plan["runs"][0]["verdict"]) == (0, "holds")
    assert "values.yaml" in [each["file"] for each in plan["skipped"]]


def test_many_runs_that_hold_get_a_row_each_in_a_plan_and_their_stages_in_status(tmp_path):
    shop = Scenario("lifecycle/03-awaiting-approval")
    first = shop.hub("UpdateRun")
    shop.drop_from_hub("ApprovalRequest")
    shop.items += [{**first, "metadata": {**first["metadata"], "name": name}} for name in ("b", "c", "d")]
    repo = shop.write(tmp_path)
    planned = run("plan", "--repo", repo).stdout
    assert (planned.count("approval shop-1-0-after-canary"), "kubectl patch" in planned) == (4, False)
    assert run("status", "--repo", repo).stdout.count("kubectl patch") == 4
