"""What git's history, the record and the unmasked hub tell beyond an export: masked values, deletions, strategies."""

import base64
import copy
import json
import shutil

import pytest

from reconciler.adapters.export.reading import read_export_at
from reconciler.adapters.export.stable_export import stable_files
from reconciler.api.secrets.objects import mask_object
from tests.support import gitrepos
from tests.support.cli import run, run_json
from tests.support.programs import need
from tests.support.scenario import PREFIX, Scenario

OLD, NEW = "hunter2-old-Zq8", "hunter2-new-Xw4"
BEFORE_THE_HUB = {"GIT_COMMITTER_DATE": "2026-01-01T00:00:00Z"}
SECRET = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "db", "namespace": "shop"}, "type": "Opaque"}
EXTRA = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "extra", "namespace": "shop"}}


def encoded(text):
    return base64.b64encode(text.encode()).decode()


def in_secret(objects, password):
    objects[:] = [each for each in objects if each["kind"] != "Secret"]
    objects.append({**SECRET, "data": {"password": encoded(password)}})


def in_url(objects, password):
    web = next(each for each in objects if each["kind"] == "Deployment")
    url = {"name": "DATABASE", "value": f"postgres://shop:{password}@db/shop"}
    web["spec"]["template"]["spec"]["containers"][0]["env"] = [url]


class Shop:
    """A released placement with a password, and one of the ways in which its export reaches the repository."""

    def __init__(self, folder, way, put=in_secret):
        self.repo, self.clear, self.way, self.put = folder / "repo", folder / "clear.json", way, put
        self.scenario = Scenario("lifecycle/07-succeeded")
        put(self.scenario.documents, OLD)
        put(self.held(), OLD)
        self.settings = "staleAfter: 0s\n" + "statusBranch: fleet-status\n" * (way == "branch")

    def start(self, env=None):
        self.repo.mkdir()
        gitrepos.git(self.repo, "init", "--quiet", "--initial-branch", "main", "--template=")
        gitrepos.write(self.repo, {"reconciler.yaml": self.settings})
        self.merge(env)
        self.export()
        return self

    def snapshots(self):
        return self.scenario.all_on_hub("ResourceSnapshot")

    def held(self):
        return self.snapshots()[-1]["spec"]["selectedResources"]

    def merge(self, env=None):
        gitrepos.commit(self.repo, {"manifests/all.yaml": self.scenario.text()}, env=env)

    def rotate(self, password, env=None):
        self.put(self.scenario.documents, password)
        self.merge(env)

    def export(self):
        """`branch` and `beside` keep status files. `exported` has none, and `by-hand` no revisions either."""
        items = self.scenario.items
        self.clear.write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": items}))
        if self.way in ("branch", "beside"):
            return self.ok("reconcile", "--hub", self.clear)
        files = {
            "export.json": json.dumps({"apiVersion": "v1", "kind": "List", "items": list(map(mask_object, items))})
        }
        if self.way == "exported":
            files = stable_files(read_export_at(self.clear).hub)
        return gitrepos.commit(self.repo, {f"hub/{path}": data for path, data in files.items()})

    def ship(self, password):
        """A run is merged, cuts the next snapshot with the password, and takes it to every cluster."""
        scenario, last = self.scenario, self.snapshots()[-1]
        index = str(len(self.snapshots()))
        scenario.add_run(f"next-{index}")
        self.merge()
        snapshot, finished = copy.deepcopy(last), copy.deepcopy(scenario.hub("UpdateRun"))
        last["metadata"]["labels"][PREFIX + "is-latest-snapshot"] = "false"
        snapshot["metadata"]["labels"][PREFIX + "resource-index"] = finished["status"]["resourceSnapshotIndexUsed"] = (
            index
        )
        for made, name in ((snapshot, f"shop-{index}-snapshot"), (finished, f"next-{index}")):
            made["metadata"] |= {"name": name, "uid": name, "creationTimestamp": f"2026-12-25T1{index}:59:00Z"}
            made["metadata"].get("annotations", {}).pop("kubectl.kubernetes.io/last-applied-configuration", None)
        scenario.items += [snapshot, finished]
        self.put(self.held(), password)
        for binding in scenario.all_on_hub("Binding"):
            binding["spec"]["resourceSnapshotName"] = f"shop-{index}-snapshot"
        self.export()

    def ok(self, *arguments, repo=None):
        result = run(*arguments, "--repo", repo or self.repo)
        assert result.exit_code == 0, result.output
        assert not [each for each in (OLD, NEW, encoded(OLD), encoded(NEW), "(hidden") if each in result.output]
        return result.stdout

    def step(self, *arguments, repo=None):
        return json.loads(self.ok("release", "shop", "--dry-run", "--output", "json", *arguments, repo=repo))

    def unreleased(self):
        return json.dumps(json.loads(self.ok("status", "--output", "json"))["unreleased"])

    def shallow_clone(self):
        return gitrepos.clone(self.repo, self.repo.parent / "shallow", "--depth=1", "--no-single-branch")


@pytest.mark.parametrize("way", ["branch", "beside", "exported", "by-hand"])
@pytest.mark.parametrize("put", [in_secret, in_url])
def test_a_rotation_is_a_change_until_it_is_released_and_so_is_its_revert(way, put, tmp_path):
    shop = Shop(tmp_path, way, put).start()
    assert (shop.step()["step"], shop.unreleased()) == ("nothing", "[]")
    assert "Masked values" not in shop.ok("plan")

    shop.rotate(NEW)
    assert shop.step()["summary"].startswith("Run shop-1-notice ships nothing")
    shop.export()
    assert shop.step()["summary"].startswith("Run shop-1-notice ships nothing")
    assert " changed" in shop.unreleased()

    shop.ship(NEW)
    assert (shop.step()["step"], shop.unreleased()) == ("nothing", "[]")
    assert ("Secret key password changed" if put is in_secret else "DATABASE") in json.dumps(
        shop.step("--to", "0")["shipments"]
    )

    shop.rotate(OLD)
    assert shop.step()["step"] == "notice"
    if way in ("branch", "beside"):
        shop.ok("reconcile")
        assert shop.step()["step"] == "notice"
        shop.ok("verify")
        objects = gitrepos.git(shop.repo, "log", "--all", "--patch", "--", "hub", "status")
        assert not [each for each in (OLD, NEW, encoded(OLD), encoded(NEW), "(hidden") if each in objects]


def test_an_idle_hub_makes_no_commit(tmp_path):
    shop = Shop(tmp_path, "branch").start()
    shop.rotate(NEW)
    shop.ship(NEW)
    tip = gitrepos.head(shop.repo, "fleet-status")
    gitrepos.commit(shop.repo, {"README.md": "Shop"})
    shop.export()
    shop.ok("reconcile")
    assert gitrepos.head(shop.repo, "fleet-status") == tip


def test_a_record_of_an_export_without_revisions_comes_to_rest(tmp_path):
    shop = Shop(tmp_path, "by-hand").start()
    shop.rotate(NEW)
    shop.ship(NEW)
    shop.rotate("a-third-one")
    shop.ok("reconcile")
    tip = gitrepos.head(shop.repo)
    shutil.rmtree(shop.repo / ".git/reconciler")
    shop.ok("reconcile")
    assert gitrepos.head(shop.repo) == tip


@pytest.mark.parametrize(
    ("way", "keys", "told"),
    [
        ("exported", 2, "Secret key password changed"),
        ("by-hand", 1, "Secret key password changed"),
        ("by-hand", 2, "Cannot tell whether a masked value in Secret/shop/db has changed"),
    ],
)
def test_snapshots_differ_in_a_secret_that_git_never_had(way, keys, told, tmp_path):
    def put(objects, password):
        in_secret(objects, password)
        objects[-1]["data"] |= {"user": encoded("shop")} if keys == 2 else {}

    shop = Shop(tmp_path, way, put)
    shop.scenario.drop_from_git("Secret")
    shop.start().ship(NEW)
    assert shop.step()["step"] == "nothing"
    rollback = shop.ok("release", "shop", "--to", "0", "--dry-run")
    assert (told in rollback, "user changed" in rollback) == (True, False)


def test_the_review_of_a_rollback_names_the_key(tmp_path):
    shop = Shop(tmp_path, "branch").start()
    shop.rotate(NEW)
    shop.ship(NEW)
    gitrepos.git(shop.repo, "switch", "--quiet", "--create", "back")
    assert "Secret key password changed" in shop.ok("release", "shop", "--to", "0")
    assert "Secret key password changed" in shop.ok("plan", "--base", "main")
    assert "Secret/shop/db: Secret key password changed" in shop.ok("status")
    assert "password: (masked)" in shop.ok("render", "shop-0-rollback", "--cluster", "prod-eu")


def test_an_edit_beside_a_credential_is_no_change_of_it(tmp_path):
    def in_text(objects, password, level="info"):
        objects[:] = [each for each in objects if each["metadata"]["name"] != "extra"]
        objects.append({**EXTRA, "data": {"app.yaml": f"level: {level}\npassword: {password}\n"}})

    shop = Shop(tmp_path, "branch", in_text).start()
    in_text(shop.scenario.documents, OLD, "debug")
    shop.merge()
    shop.export()
    (shipment,) = json.loads(shop.unreleased())
    assert "level: debug" in json.dumps(shipment)
    assert "app.yaml changed" not in json.dumps(shipment)


@pytest.mark.parametrize("way", ["branch", "exported"])
def test_a_rotation_in_an_override_is_a_change(way, tmp_path):
    def in_override(password, *specs):
        for spec in specs:
            patch = {"op": "add", "path": "/metadata/annotations", "value": {"db": f"postgres://u:{password}@db/x"}}
            spec["policy"]["overrideRules"][0]["jsonPatchOverrides"][1:] = [patch]

    shop = Shop(tmp_path, way)
    scenario, held = shop.scenario, shop.scenario.hub("Override")
    held["metadata"].pop("annotations", None)
    in_override(
        OLD, scenario.git("Override")["spec"], held["spec"], scenario.hub("OverrideSnapshot")["spec"]["overrideSpec"]
    )
    assert shop.start().step()["step"] == "nothing"
    in_override(NEW, scenario.git("Override")["spec"])
    shop.merge()
    assert shop.step()["summary"].startswith("The hub does not have all of git yet")
    assert "Deployment" in shop.unreleased()
    assert "db changed" in shop.ok("plan", "--base", "HEAD~1")


def test_a_value_that_the_applier_fills_in_changes_only_when_git_s_does(tmp_path):
    shop = Shop(tmp_path, "branch")
    in_secret(shop.scenario.documents, "ENC[AES256_GCM,data:one]")
    assert shop.start().step()["step"] == "nothing"
    shop.rotate("ENC[AES256_GCM,data:two]")
    shop.export()
    assert shop.step()["step"] == "notice"
    shop.ship(NEW)
    assert shop.step()["step"] == "nothing"


def test_a_branch_s_commit_counts_from_its_merge(tmp_path):
    shop = Shop(tmp_path, "by-hand").start(BEFORE_THE_HUB)
    gitrepos.git(shop.repo, "switch", "--quiet", "--create", "rotation")
    shop.rotate(NEW, BEFORE_THE_HUB)
    gitrepos.git(shop.repo, "switch", "--quiet", "main")
    gitrepos.git(shop.repo, "merge", "--quiet", "--no-ff", "--no-edit", "rotation")
    shop.export()
    assert "Secret key password changed" in shop.unreleased()


def test_where_dates_and_order_disagree_the_hub_is_asked(tmp_path):
    shop = Shop(tmp_path, "by-hand").start(BEFORE_THE_HUB)
    shop.rotate(NEW, BEFORE_THE_HUB)
    shop.scenario.hub("MemberCluster")["metadata"]["annotations"] = {"exported": "again"}
    shop.export()
    step = shop.step()
    assert (step["step"], step["summary"].startswith("Cannot tell whether a masked value in Secret/shop/db")) == (
        "notice",
        True,
    )


def test_a_generated_secret_is_followed_through_kustomize(tmp_path):
    need("kustomize")
    shop = Shop(tmp_path, "exported")
    shop.scenario.drop_from_git("Secret")
    generator = (
        "secretGenerator:\n- {name: db, namespace: shop, envs: [db.env], options: {disableNameSuffixHash: true}}\n"
    )
    shop.start()
    gitrepos.commit(
        shop.repo,
        {
            "manifests/kustomization.yaml": f"resources: [all.yaml]\n{generator}",
            "manifests/db.env": f"password={OLD}\n",
        },
    )
    assert shop.step()["step"] == "nothing"
    gitrepos.commit(shop.repo, {"manifests/db.env": f"password={NEW}\n"})
    assert "Secret key password changed" in shop.unreleased()


@pytest.mark.parametrize("given", ["clear", "masked"])
def test_a_shallow_job_records_what_a_full_clone_would(given, tmp_path):
    shop = Shop(tmp_path, "branch").start()
    shop.rotate(NEW)
    remote = gitrepos.publish(shop.repo, tmp_path / "remote.git")
    gitrepos.git(shop.repo, "push", "--quiet", "origin", "fleet-status")
    hub = ("--hub", shop.clear) if given == "clear" else ()
    shop.ok("reconcile", "--push", *hub, repo=gitrepos.clone(remote, tmp_path / "job", "--depth=1"))
    shop.ok("reconcile", *hub)
    assert gitrepos.head(remote, "fleet-status^{tree}") == gitrepos.head(shop.repo, "fleet-status^{tree}")
    assert shop.step(repo=shop.shallow_clone())["summary"].startswith("Run shop-1-notice")


def delete_object(shop):
    shop.scenario.drop_from_git("ConfigMap", "extra")


def delete_field(shop):
    del shop.scenario.git("ConfigMap", "extra")["data"]["b"]


def with_extra(folder, way, in_git=True):
    shop = Shop(folder, way, put=lambda objects, password: None)
    for objects in (shop.held(), shop.scenario.documents)[: 1 + in_git]:
        objects.append({**EXTRA, "data": {"a": "1", "b": "2"}})
    return shop.start()


@pytest.mark.parametrize("delete", [delete_object, delete_field])
def test_a_deletion_is_seen_without_status_files_and_the_first_pass_keeps_it(delete, tmp_path):
    shop = with_extra(tmp_path, "exported")
    delete(shop)
    shop.merge()
    assert (shop.step()["step"], "extra" in shop.unreleased()) == ("notice", True)
    shop.ok("reconcile")
    assert shop.step(repo=shop.shallow_clone())["summary"].startswith("Run shop-1-notice")
    shop.ok("verify")


@pytest.mark.parametrize("kind", ["Placement", "Override"])
def test_a_deleted_fleet_object_is_seen_without_status_files(kind, tmp_path):
    shop = with_extra(tmp_path, "exported")
    name = shop.scenario.git(kind)["kind"]
    shop.scenario.drop_from_git(kind)
    shop.merge()
    assert name in json.dumps(run_json("plan", "--repo", shop.repo)[1]["removed"])


@pytest.mark.parametrize(
    ("delete", "doubt"),
    [
        (delete_field, "git once had more fields in ConfigMap/shop/extra."),
        (lambda shop: shop.scenario.drop_from_git("Override"), "git once had ResourceOverride/shop/scale."),
    ],
)
def test_a_shallow_clone_without_status_files_cannot_tell_what_has_left_git(delete, doubt, tmp_path):
    shop = with_extra(tmp_path, "exported")
    assert shop.step(repo=shop.shallow_clone())["step"] == "nothing"
    shutil.rmtree(tmp_path / "shallow")
    delete(shop)
    shop.merge()
    assert shop.step(repo=shop.shallow_clone())["summary"].startswith(f"Cannot tell whether {doubt}")


def test_an_object_that_git_never_had_is_no_change_but_only_its_history_tells(tmp_path):
    shop = with_extra(tmp_path, "exported", in_git=False)
    assert shop.step()["step"] == "nothing"
    doubt = "Cannot tell whether git once had ConfigMap/shop/extra."
    assert shop.step(repo=shop.shallow_clone())["summary"].startswith(doubt)
    shutil.rmtree(shop.repo / ".git")
    assert shop.step()["summary"].startswith(doubt)


@pytest.mark.parametrize(
    ("way", "strategies", "is_certain"),
    [("branch", 2, True), ("exported", 2, True), ("forgotten", 1, True), ("forgotten", 2, False)],
)
def test_a_blocked_next_run_is_seen_after_the_last_run_has_gone(way, strategies, is_certain, tmp_path):
    shop = Shop(tmp_path, way)
    scenario, used = shop.scenario, shop.scenario.git("UpdateStrategy")
    if strategies == 2:
        scenario.documents.append({**used, "metadata": {"name": "spare"}})
        scenario.items.append(scenario.documents[-1])
    if way != "forgotten":
        shop.start()
    for kind in ("UpdateRun", "ApprovalRequest"):
        scenario.drop_from_git(kind)
        scenario.drop_from_hub(kind)
    if way == "forgotten":
        shop.start()
    for _ in range(2):
        shop.merge()
        shop.export()
    scenario.relabel("prod-eu", env="nowhere")
    gitrepos.write(shop.repo, {"manifests/all.yaml": scenario.text()})
    findings = run_json("plan", "--repo", shop.repo, "--base", "main")[1]["findings"]
    messages = [each["message"] for each in findings if each["code"] == "next-run-blocked"]
    assert [each.startswith("cannot tell") for each in messages] == ([False] if is_certain else [True, True])
    assert any(f"strategy {used['metadata']['name']}:" in each for each in messages)
    if way == "branch":
        shop.ok("verify")
