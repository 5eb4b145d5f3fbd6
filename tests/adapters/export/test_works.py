"""Which Works an export keeps, how it masks them, and that it answers as kubectl's whole output does."""

import copy
import json

import jsonschema
import pytest
import yaml

from reconciler.adapters.export.reading import read_export_at, secret_findings
from reconciler.adapters.export.stable_export import stable_files
from reconciler.api.masked_hub import mask_hub
from reconciler.api.works import PARENT_BINDING
from tests.adapters.export.hub_items import files_below
from tests.planner.members.fleets import SETTINGS, repository
from tests.planner.members.test_recordings import CASES, NEED_WORKS, effects, recorded_effects
from tests.support import ROOT, gitrepos
from tests.support.cli import run, run_json
from tests.support.recordings import Case

SCHEMA = json.loads((ROOT / "schemas/export.schema.json").read_text())
RECREATED = Case("stale/override-recreated", "recordings-members")
STALE = (*NEED_WORKS, "external/narrowed-run", "external/narrowed-waits")
OLD, NEW = "oldKq7Zr2Lm9Xw4", "newVb3Nc8Hd5Tp1"


def items_of(case):
    texts = (data for path, data in sorted(case.files.items()) if path.startswith("hub/"))
    return [item for text in texts for item in yaml.load(text, yaml.CSafeLoader)["items"]]


def of_kind(items, kind):
    return [item for item in items if item["kind"] == kind]


def saved(path, items):
    path.write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": items}))
    return path


def answers(repo, hub):
    code, plan = run_json("plan", "--repo", repo, "--base", "main", "--hub", hub)
    findings = [(each["code"], each["message"]) for each in plan["findings"] if each["severity"] != "note"]
    return code, effects(plan), findings


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_the_committed_format_gives_works_back(case, tmp_path):
    hub = read_export_at(saved(tmp_path / "kubectl.json", items_of(case))).hub
    files = stable_files(hub)
    gitrepos.write(tmp_path / "copy", files)
    copied = read_export_at(tmp_path / "copy").hub
    assert (copied, stable_files(copied)) == (mask_hub(hub), files)
    assert bool(hub.works) == (case.name in STALE)
    assert copied.facts.saw_works == bool(of_kind(items_of(case), "Work"))
    for data in files.values() if hub.works else ():
        jsonschema.validate(json.loads(data), SCHEMA)


def test_works_that_are_alike_are_stored_once(tmp_path):
    hub = read_export_at(saved(tmp_path / "kubectl.json", items_of(RECREATED))).hub
    part = json.loads(stable_files(hub)["placements/shop.json"])
    (group,) = part["workGroups"]
    assert len(group["rows"]) > 1
    assert sorted(group["manifests"]) == [manifest["id"] for manifest in part["workManifests"]]
    assert group["shared"]["differences"] == ["/2/spec/replicas"]


def test_the_works_of_some_clusters_do_not_pass_for_all(tmp_path):
    items = items_of(RECREATED)
    items.remove(of_kind(items, "Work")[0])
    assert not read_export_at(saved(tmp_path / "kubectl.json", items)).hub.facts.saw_works


def test_a_secret_that_only_a_work_has_is_reported(tmp_path):
    items = items_of(RECREATED)
    assert secret_findings(read_export_at(saved(tmp_path / "clean.json", items))) == ()
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "db"}, "stringData": {"pin": OLD}}
    of_kind(items, "Work")[0]["spec"]["workload"]["manifests"].append(secret)
    (found,) = secret_findings(read_export_at(saved(tmp_path / "kubectl.json", items)))
    assert (found.code, found.message.endswith("Secret/db at stringData.pin")) == ("export-holds-secret", True)


def test_a_failure_that_the_binding_does_not_list_is_kept_without_its_message(tmp_path):
    items = items_of(Case("stale/relabel", "recordings-members"))
    work = of_kind(items, "Work")[0]
    failure = {"status": "False", "reason": "ManifestApplyFailed", "message": f"failed to create {OLD}"}
    work["status"]["manifestConditions"][1]["conditions"][0] |= failure
    binding = next(each for each in items if each["metadata"]["name"] == work["metadata"]["labels"][PARENT_BINDING])
    next(each for each in binding["status"]["conditions"] if each["type"] == "Applied")["status"] = "False"
    ((kept,),) = read_export_at(saved(tmp_path / "kubectl.json", items)).hub.works.values()
    ((said,),) = (report.conditions for report in kept.status.manifest_conditions)
    assert said.message == "failed to create"


def with_rotated_value(field, in_git):
    """The recording, but its override came back with a new value for a field, and with nothing else changed."""
    items, documents = items_of(RECREATED), list(yaml.safe_load_all(RECREATED.files["base.yaml"]))

    def set_patch(spec, value):
        spec["policy"]["overrideRules"][0]["jsonPatchOverrides"] = [
            {"op": "add", "path": "/spec/template/spec/containers/0/env", "value": [{"name": field, "value": value}]}
        ]

    set_patch(of_kind(documents, "ResourceOverride")[0]["spec"], in_git)
    set_patch(of_kind(items, "ResourceOverride")[0]["spec"], NEW)
    set_patch(of_kind(items, "ResourceOverrideSnapshot")[0]["spec"]["overrideSpec"], NEW)
    plain = of_kind(of_kind(items, "ClusterResourceSnapshot")[-1]["spec"]["selectedResources"], "Deployment")[0]
    for work in of_kind(items, "Work"):
        (web,) = of_kind(work["spec"]["workload"]["manifests"], "Deployment")
        if web["spec"] != plain["spec"]:
            web["spec"] = copy.deepcopy(plain["spec"])
            web["spec"]["template"]["spec"]["containers"][0]["env"] = [{"name": field, "value": OLD}]
    return items, documents


def recorded(tmp_path, items, documents):
    files = {"reconciler.yaml": SETTINGS, "manifests/fleet.yaml": yaml.safe_dump_all(documents)}
    repo = gitrepos.init(tmp_path / "repo", files)
    run("reconcile", "--repo", repo, "--hub", saved(tmp_path / "kubectl.json", items))
    return repo


@pytest.mark.parametrize(("field", "in_git"), [("DB_PASSWORD", NEW), ("LOGIN", "${DB_PASSWORD}")])
def test_a_work_that_is_stale_behind_a_mask_is_still_stale(tmp_path, field, in_git):
    repo = recorded(tmp_path, *with_rotated_value(field, in_git))
    text = b"".join(files_below(repo / "hub").values()).decode()
    assert (OLD in text, NEW in text) == (False, False)
    for hub in ((), ("--hub", tmp_path / "kubectl.json")):
        result = run("plan", "--repo", repo, "--output", "json", *hub)
        assert "work-not-rewritten" in {each["code"] for each in json.loads(result.stdout)["findings"]}
        assert OLD not in result.output
    head = gitrepos.git(repo, "rev-parse", "HEAD")
    run("reconcile", "--repo", repo, "--hub", saved(tmp_path / "again.json", with_rotated_value(field, in_git)[0]))
    assert gitrepos.git(repo, "rev-parse", "HEAD") == head
    assert run("verify", "--repo", repo).exit_code == 0


def test_a_variable_stays_masked_in_a_work_after_its_override_is_gone(tmp_path):
    items, documents = with_rotated_value("LOGIN", "${DB_PASSWORD}")
    repo = recorded(tmp_path, json.loads(json.dumps(items).replace(OLD, NEW)), documents)
    assert b"workGroups" not in files_below(repo / "hub")["placements/shop.json"]
    left = [each for each in documents if each["kind"] != "ResourceOverride"]
    gitrepos.commit(repo, {"manifests/fleet.yaml": yaml.safe_dump_all(left)})
    items = [each for each in items if "Override" not in each["kind"]]
    for name in ("gone.json", "still-gone.json"):
        run("reconcile", "--repo", repo, "--hub", saved(tmp_path / name, items))
        part = files_below(repo / "hub")["placements/shop.json"].decode()
        assert ("workGroups" in part, OLD in part) == (True, False)


@pytest.mark.parametrize("name", STALE)
def test_the_recorded_copy_answers_as_kubectls_output(name, tmp_path):
    case = Case(name, "recordings-members")
    repo, whole = repository(case, tmp_path / "repo", works=False), saved(tmp_path / "all.json", items_of(case))
    gitrepos.write(tmp_path / "copy", stable_files(read_export_at(whole).hub))
    copied = answers(repo, tmp_path / "copy")
    assert (copied, copied[1]) == (answers(repo, whole), recorded_effects(case))
