"""What is compared: the base's tip, and what git would make of the merge."""

import shutil
import subprocess
import sys

import pytest

from tests.operations.review.branches import CONFIG, PLACEMENTS, RELABEL, WORKLOADS, a_run, changed, codes
from tests.support import gitrepos
from tests.support.cli import run, run_json
from tests.support.recordings import Case


def files_of(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_what_the_base_gained_meanwhile_is_neither_added_nor_deleted(settled):
    settled.edit(WORKLOADS, "web:1.0", "web:1.1")
    settled.on_main({"manifests/next.yaml": a_run("shop-1-1")}, merge=False)
    _, plan = settled.json()
    assert changed(plan, "objects") == {"web": "changed"}
    assert [each["run"]["name"] for each in plan["shipments"]] == ["shop-1-1"]


def test_a_change_is_judged_against_the_export_that_the_base_has_now(settled):
    settled.commit(RELABEL)
    assert settled.json()[0] == 0
    settled.on_main({"hub/export.yaml": Case("lifecycle/04-prod-unavailable").files["hub/export.yaml"]}, merge=False)
    assert settled.json()[1]["verdict"].startswith("Merging aborts shop-1-0")


def test_a_finding_has_the_line_of_the_branch_though_the_base_moved_it(settled):
    settled.edit(PLACEMENTS, "waitTime: 5s", "waitTime: 5")
    line = settled.read(PLACEMENTS).splitlines().index("      waitTime: 5") + 1
    settled.on_main({PLACEMENTS: "# One.\n# Two.\n" + settled.git("show", f"main:{PLACEMENTS}") + "\n"}, merge=False)
    assert [each["line"] for each in settled.json()[1]["findings"]] == [line]
    assert f"{line} |       waitTime: 5\n" in settled.plan().stdout


def test_uncommitted_work_counts_and_nothing_is_written(in_flight):
    in_flight.on_main({"README.md": "Moved on.\n"}, merge=False)
    gitrepos.write(in_flight.repo, {**RELABEL, **in_flight.edited(WORKLOADS, "web:1.0", "web:1.1"), "notes.txt": ""})
    in_flight.git("add", WORKLOADS)
    files = files_of(in_flight.repo)
    exit_code, plan = in_flight.json()
    assert (exit_code, plan["base"]["uncommitted"]) == (1, ["manifests/clusters.yaml", WORKLOADS])
    assert files_of(in_flight.repo) == files


def test_an_ignored_file_is_no_part_of_the_merge(in_flight):
    in_flight.commit({".gitignore": "clusters.yaml\n", **RELABEL})
    assert in_flight.json()[1]["verdict"] == "Merging changes no manifest"


def test_a_conflict_in_a_manifest_is_an_error_and_no_guess(settled):
    theirs = settled.edited(WORKLOADS, "web:1.0", "web:2.0")
    settled.edit(WORKLOADS, "web:1.0", "web:1.1")
    settled.on_main(theirs, merge=False)
    exit_code, plan = settled.json()
    assert (exit_code, codes(plan["findings"]), plan["shipments"]) == (1, ["merge-conflict"], [])
    assert plan["verdict"] == f"Cannot tell what merging does: it conflicts with the base in {WORKLOADS}"


def test_a_conflict_elsewhere_is_a_warning(settled):
    settled.commit({"README.md": "Ours.\n", "manifests/next.yaml": a_run("shop-1-1")})
    settled.on_main({"README.md": "Theirs.\n"}, merge=False)
    exit_code, plan = settled.json()
    assert (exit_code, codes(plan["findings"])) == (0, ["merge-conflict-elsewhere"])
    assert changed(plan, "runs") == {"shop-1-1": "added"}


@pytest.mark.parametrize("branches", ["--no-single-branch", "--single-branch"])
def test_a_shallow_clone_gets_the_fix(settled, tmp_path, branches):
    settled.commit(RELABEL)
    settled.on_main({"README.md": "Moved on.\n"}, merge=False)
    clone = gitrepos.clone(settled.repo, tmp_path / "clone", "--depth", "1", branches)
    result = run("plan", "--repo", clone, "--base", "origin/main")
    assert (result.exit_code, result.stdout) == (3, "")
    assert "fetch-depth: 0" in result.stderr


def test_a_job_with_a_detached_head_has_only_the_remote_branch(in_flight, tmp_path):
    in_flight.commit(RELABEL)
    clone = gitrepos.clone(in_flight.repo, tmp_path / "clone")
    gitrepos.git(clone, "checkout", "--quiet", "--detach")
    exit_code, plan = run_json("plan", "--repo", clone, "--base", "main")
    assert (exit_code, plan["base"]["ref"]) == (1, "origin/main")


def test_a_local_base_that_lags_is_named(settled, tmp_path):
    settled.on_main({"README.md": "Moved on.\n"})
    clone = gitrepos.clone(settled.repo, tmp_path / "clone")
    gitrepos.git(clone, "branch", "main", "origin/main~")
    assert codes(run_json("plan", "--repo", clone, "--base", "main")[1]["findings"]) == ["base-behind-remote"]


@pytest.mark.parametrize(("base", "cause"), [("mian", "no branch"), ("--help", "no branch"), ("lone", "in common")])
def test_a_base_that_cannot_serve(settled, base, cause):
    settled.git("branch", "lone", settled.git("commit-tree", "-m", "Lone", "HEAD^{tree}"))
    result = run("plan", "--repo", settled.repo, f"--base={base}")
    assert result.exit_code == 3
    assert cause in result.stderr


def test_an_edit_of_the_export_is_in_the_verdict(in_flight):
    in_flight.commit({**RELABEL, "hub/export.yaml": Case("lifecycle/07-succeeded").files["hub/export.yaml"]})
    _, plan = in_flight.json()
    assert "this change edits the export" in plan["verdict"]
    assert plan["verdict"].startswith("Merging aborts shop-1-0")


def test_an_export_made_by_the_job_is_used_though_git_ignores_it(in_flight):
    export = in_flight.read("hub/export.yaml")
    in_flight.on_main({"hub/export.yaml": None, ".gitignore": "hub/\n"})
    in_flight.commit({**RELABEL, "hub/export.yaml": export})
    assert codes(in_flight.json()[1]["findings"]) == ["stage-size-changed"]


def test_the_export_comes_from_the_status_branch(in_flight, tmp_path):
    shutil.copy(in_flight.repo / "hub/export.yaml", tmp_path)
    in_flight.on_main({"hub/export.yaml": None, "reconciler.yaml": CONFIG + "statusBranch: fleet-status\n"})
    assert run("reconcile", "--repo", in_flight.repo, "--hub", tmp_path / "export.yaml").exit_code == 0
    in_flight.commit(RELABEL)
    assert codes(in_flight.json()[1]["findings"]) == ["stage-size-changed"]


def test_status_that_the_change_writes_is_not_believed(settled):
    settled.commit({"manifests/next.yaml": a_run("shop-1-1")})
    assert run("reconcile", "--repo", settled.repo).exit_code == 0
    settled.edit(PLACEMENTS, "maxConcurrency: 2", "maxConcurrency: 1")
    found = codes(settled.json()[1]["findings"])
    assert "status-edited" in found
    assert "plan-changed" not in found


def test_a_folder_of_a_larger_repository(tmp_path):
    folder = Case("lifecycle/04-prod-unavailable").write(tmp_path / "fl\u00e9et [x]")
    gitrepos.write(folder, {"reconciler.yaml": "staleAfter: 0s\n"})
    gitrepos.init(tmp_path)
    gitrepos.write(folder, RELABEL)
    exit_code, plan = run_json("plan", "--repo", folder, "--base", "HEAD")
    assert (exit_code, plan["findings"][0]["file"]) == (1, "manifests/clusters.yaml")


def test_without_a_base_git_is_neither_needed_nor_imported(tmp_path):
    script = (
        "import sys; from reconciler.cli import cli; cli(['plan', '--repo', sys.argv[1]], standalone_mode=False);"
        "assert not {'git', 'jinja2'} & sys.modules.keys()"
    )
    repo = Case("lifecycle/04-prod-unavailable").write(tmp_path)
    done = subprocess.run([sys.executable, "-c", script, repo], capture_output=True, text=True, env={"PATH": ""})
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.startswith("shop-1-0 is waiting for")
    assert "the export is stale" in done.stdout.splitlines()[0]


def test_piped_manifests(in_flight):
    piped = RELABEL["manifests/clusters.yaml"]
    result = run("plan", "--repo", in_flight.repo, "--manifests", "-", stdin=piped)
    assert (result.exit_code, result.stdout.splitlines()[0]) == (1, "shop-1-0 will abort, now in stage prod (1 error)")
    assert in_flight.plan("--manifests", "-", stdin=piped).exit_code == 2
