"""`release`, followed step by step as a user would."""

import pytest
import yaml

from reconciler.api.secrets.objects import mask_object
from tests.support.cli import run, run_json
from tests.support.programs import need
from tests.support.recordings import Case
from tests.support.scenario import PREFIX, Scenario, codes

DETECTED = PREFIX + "next-resource-snapshot-candidate-detection-time"


def release(repo, *arguments):
    (repo / "reconciler.yaml").touch()
    if "staleAfter" not in (config := (repo / "reconciler.yaml").read_text()):
        (repo / "reconciler.yaml").write_text(config + "staleAfter: 0s\n")
    exit_code, step = run_json("release", "shop", "--repo", repo, *arguments)
    assert exit_code == (step["step"] == "blocked")
    return step


def clean_plan(repo):
    exit_code, plan = run_json("plan", "--repo", repo, "--fail-on", "warning")
    assert exit_code == 0, plan["findings"]
    return {each["name"]: each for each in plan["runs"]}


def files(repo):
    return {path: path.read_bytes() for path in (repo / "manifests").rglob("*") if path.is_file()}


@pytest.fixture
def edited():
    shop = Scenario("lifecycle/07-succeeded")
    shop.set_image("example.com/web:2")
    return shop


def hub_initializes(shop, manifest, stamp=True):
    """The hub takes the notice run with the old snapshot, and notes that the content has changed."""
    status = Scenario("lifecycle/01-initialized").hub("UpdateRun")["status"]
    shop.items.append({**manifest, "metadata": {**manifest["metadata"], "generation": 1, "uid": "u"}, "status": status})
    if stamp:
        annotations = shop.hub("ResourceSnapshot")["metadata"]["annotations"]
        annotations[DETECTED] = "2026-12-25T11:30:00Z"


def test_new_content_takes_a_notice_and_then_the_real_run_in_its_place(edited, tmp_path):
    repo = edited.write(tmp_path)
    notice = release(repo)
    assert (notice["step"], notice["files"]) == ("notice", ["manifests/shop-1.yaml"])
    assert clean_plan(repo)["shop-1-notice"]["verdict"] == "ready"
    assert release(repo)["step"] == "wait"

    hub_initializes(edited, notice["manifests"][0])
    real = release(edited.write_export(repo))
    assert (real["step"], real["files"]) == ("run", notice["files"])
    assert "2026-12-25T11:30:15Z" in real["next"][0]
    assert clean_plan(repo)["shop-1"]["status"]["resourceSnapshotIndexUsed"] == "1"
    assert release(repo)["step"] == "wait"


def test_a_notice_that_came_before_the_workloads_is_written_anew(edited, tmp_path):
    repo = edited.write(tmp_path)
    hub_initializes(edited, release(repo)["manifests"][0], stamp=False)
    again = release(edited.write_export(repo))
    assert (again["step"], again["manifests"][0]["metadata"]["name"]) == ("notice", "shop-1-notice-2")
    assert "check that the hub has the workloads" in again["next"][0]


def test_a_hub_without_delays_needs_no_notice(edited, tmp_path):
    repo = edited.write(tmp_path)
    (repo / "reconciler.yaml").write_text("resourceChangesCollectionDuration: 0s\n")
    assert release(repo)["step"] == "run"
    assert clean_plan(repo)["shop-1"]["status"]["resourceSnapshotIndexUsed"] == "1"


def test_without_workloads_in_git_the_hub_is_asked(edited, tmp_path):
    edited.documents = [each for each in edited.documents if "fleet" in each["apiVersion"]]
    repo = edited.write(tmp_path)
    hub_initializes(edited, release(repo)["manifests"][0])
    assert release(edited.write_export(repo))["step"] == "run"
    assert clean_plan(repo)["shop-1"]["verdict"] == "ready"


def test_a_first_release_needs_only_the_run(tmp_path):
    shop = Scenario("runs/by-label")
    shop.drop_from_git("UpdateRun")
    repo = shop.write(tmp_path)
    assert release(repo)["step"] == "run"
    assert clean_plan(repo)["shop-0"]["verdict"] == "ready"


@pytest.mark.parametrize(
    ("case", "step"),
    [
        ("lifecycle/07-succeeded", "nothing"),
        ("lifecycle/03-awaiting-approval", "wait"),
        ("render/before-merge", "wait"),
    ],
)
def test_steps_that_write_nothing(case, step, tmp_path):
    shop = Scenario(case)
    if case.startswith("render"):
        shop.drop_from_git("UpdateRun")
    repo = shop.write(tmp_path)
    before = files(repo)
    assert release(repo)["step"] == step
    assert files(repo) == before


def test_a_step_with_a_warning_is_written_only_on_request(edited, tmp_path):
    edited.set_image("example.com/web:1.0")
    for name in ("canary-us", "canary-eu"):
        edited.hub("MemberCluster", name)["metadata"]["labels"]["env"] = "prod"
    repo = edited.write(tmp_path)
    blocked = release(repo)
    assert (blocked["files"], [each["code"] for each in blocked["findings"]]) == ([], ["empty-stage-skips-gate"])
    assert release(repo, "--accept-warnings")["written"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_rollback_stops_the_current_run_by_changing_one_word(encoding, tmp_path):
    repo = Case("lifecycle/09-second-awaiting-approval").write(tmp_path)
    runs = repo / "manifests/runs.yaml"
    text = "# Run, don't walk.\r\n" + runs.read_text().replace("\n", "\r\n")
    runs.write_bytes(text.encode(encoding))
    assert release(repo, "--to", "0")["step"] == "rollback"
    assert runs.read_bytes() == "state: Stop".join(text.rsplit("state: Run", 1)).encode(encoding)
    assert clean_plan(repo)["shop-0-rollback"]["status"]["resourceSnapshotIndexUsed"] == "0"


def test_a_rollback_stops_a_run_that_is_only_on_the_hub(tmp_path):
    shop = Scenario("lifecycle/09-second-awaiting-approval")
    shop.drop_from_git("UpdateRun")
    repo = shop.write(tmp_path)
    release(repo, "--to", "0")
    assert yaml.safe_load((repo / "manifests/shop-1-1.yaml").read_text())["spec"]["state"] == "Stop"
    assert clean_plan(repo)["shop-1-1"]["inGit"]


def test_a_rollback_to_a_snapshot_that_does_not_exist_changes_nothing(tmp_path):
    repo = Case("lifecycle/09-second-awaiting-approval").write(tmp_path)
    before = files(repo)
    assert "snapshot-not-found" in [each["code"] for each in release(repo, "--to", "7")["findings"]]
    assert files(repo) == before


def test_a_rollback_is_not_held_up_by_the_patch_that_the_run_is_stuck_on(tmp_path):
    shop = Scenario("lifecycle/09-second-awaiting-approval")
    override = shop.git("Override")["spec"]["policy"]["overrideRules"][0]["jsonPatchOverrides"][0]
    assert (override["op"], override["path"]) == ("replace", "/spec/replicas")
    resources = shop.hub("ResourceSnapshot", "shop-1-snapshot")["spec"]["selectedResources"]
    for web in (shop.git("Deployment", "web"), next(each for each in resources if each["kind"] == "Deployment")):
        del web["spec"]["replicas"]
    assert "patch-key-missing" in codes(shop.plan())
    repo = shop.write(tmp_path)
    assert release(repo, "--to", "0")["step"] == "rollback"
    assert clean_plan(repo)["shop-0-rollback"]["verdict"] == "ready"


def test_a_change_that_only_the_hub_sees_is_released_after_its_notice(tmp_path):
    shop = Scenario("lifecycle/07-succeeded")
    repo = shop.write(tmp_path)
    hub_initializes(shop, release(repo, "--changed")["manifests"][0])
    assert "resourceSnapshotIndex" not in release(shop.write_export(repo))["manifests"][0]["spec"]


def test_a_notice_that_found_no_change_says_so_and_can_be_repeated(tmp_path):
    shop = Scenario("lifecycle/07-succeeded")
    shop.documents = [each for each in shop.documents if "fleet" in each["apiVersion"]]
    repo = shop.write(tmp_path)
    hub_initializes(shop, release(repo)["manifests"][0], stamp=False)
    nothing = release(shop.write_export(repo))
    assert (nothing["step"], "pass --changed" in nothing["next"][0]) == ("nothing", True)
    assert release(repo, "--changed")["step"] == "notice"


def test_asking_for_a_rollback_twice_does_not_stop_the_first(tmp_path):
    repo = Case("lifecycle/09-second-awaiting-approval").write(tmp_path)
    release(repo, "--to", "0")
    before = files(repo)
    assert release(repo, "--to", "0")["step"] == "wait"
    assert run("release", "shop", "--repo", repo, "--to", "").exit_code == 3
    assert files(repo) == before


def test_a_doomed_run_is_not_waited_for_in_silence(tmp_path):
    shop = Scenario("lifecycle/03-awaiting-approval")
    shop.relabel("prod-eu", env="canary")
    step = release(shop.write(tmp_path))
    assert ("going to fail" in step["summary"], "state: Stop" in step["next"][0]) == (True, True)


def test_a_dry_run_prints_the_manifest(edited, tmp_path):
    repo = edited.write(tmp_path)
    before = files(repo)
    assert "kind: ClusterStagedUpdateRun" in run("release", "shop", "--repo", repo, "--dry-run").stdout
    assert files(repo) == before


@pytest.mark.parametrize(
    ("resources", "exit_code"),
    [("resources:\n  - all.yaml\n", 0), ("resources: [all.yaml]\n", 0), ("{bases: [all.yaml]}\n", 3)],
)
def test_the_run_is_listed_in_a_kustomization_or_nothing_is_written(edited, tmp_path, resources, exit_code):
    need("kustomize")
    repo = edited.write(tmp_path)
    (repo / "manifests/kustomization.yaml").write_text(resources)
    before = files(repo)
    assert run("release", "shop", "--repo", repo).exit_code == exit_code
    assert (files(repo) == before) == bool(exit_code)


def test_a_rolling_placement_has_no_releases(tmp_path):
    result = run("release", "shop", "--repo", Case("status/healthy").write(tmp_path))
    assert (result.exit_code, "External" in result.stderr) == (3, True)


def test_without_git_the_hub_is_asked_about_masked_values(tmp_path):
    shop = Scenario("status/application")
    shop.items = list(map(mask_object, shop.items))
    shop.hub("ResourceSnapshot")["metadata"]["annotations"].pop(DETECTED, None)
    repo = shop.write(tmp_path)
    notice = release(repo)
    assert (notice["step"], notice["summary"].startswith("Cannot tell")) == ("notice", True)
    hub_initializes(shop, notice["manifests"][0])
    assert "resourceSnapshotIndex" not in release(shop.write_export(repo))["manifests"][0]["spec"]


@pytest.mark.parametrize("case", ["lifecycle/07-succeeded", "lifecycle/03-awaiting-approval"])
@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("broken.yaml", "kind: [\n"),
        ("kustomization.yaml", "resources: [all.yaml, missing.yaml]\n"),
        ("nameless.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata: {}\n"),
    ],
)
def test_manifests_that_cannot_be_read_block_any_step(case, file, text, tmp_path):
    repo = Scenario(case).write(tmp_path)
    (repo / "manifests" / file).write_text(text)
    step = release(repo)
    assert (step["step"], "error" in [each["severity"] for each in step["findings"]]) == ("blocked", True)


def test_a_refused_workload_is_not_nothing_to_release(tmp_path):
    shop = Scenario("lifecycle/07-succeeded")
    shop.git("Deployment", "web")["metadata"]["labels"] = {"tier": "not a label!"}
    assert release(shop.write(tmp_path))["step"] == "blocked"


def test_a_stale_export_blocks_if_the_settings_make_it_an_error(tmp_path):
    repo = Scenario("lifecycle/07-succeeded").write(tmp_path)
    (repo / "reconciler.yaml").write_text("staleAfter: 1s\nseverities: {export-stale: error}\n")
    assert release(repo)["step"] == "blocked"
