import copy
import json
import random
from datetime import timedelta
from pathlib import Path

import jsonschema
import pytest

from reconciler.adapters.export import stable_export
from reconciler.adapters.export.drift import only_drifted
from reconciler.adapters.export.reading import read_export_at, secret_findings
from reconciler.adapters.export.stable_export import stable_files
from reconciler.api import names
from reconciler.api.masked_hub import mask_hub
from reconciler.model.words import timestamp
from tests.adapters.export.hub_items import APPLICATION, PLANTED, as_json, files_below, first, hub_of, listing, read
from tests.support import ROOT
from tests.support.cli import run_json
from tests.support.gitrepos import write
from tests.support.recordings import cases

FORMAT_1 = Path(__file__).parent / "format-1"
SCHEMA = json.loads((ROOT / "schemas/export.schema.json").read_text())


@pytest.mark.parametrize("case", cases(), ids=str)
def test_a_recording_plans_the_same_from_its_stable_copy(tmp_path, case):
    case.write(tmp_path)
    hub = read_export_at(tmp_path / "hub").hub
    files = stable_files(hub)
    copied = read(tmp_path / "copy", files)
    assert copied.hub == mask_hub(hub)
    assert (copied.findings, secret_findings(copied)) == ((), ())
    assert stable_files(copied.hub) == files

    def answers(folder):
        code, plan = run_json(
            "plan", "--repo", tmp_path, "--hub", folder, "--hub-version", case.hub_version or "latest"
        )
        # A masked copy adds a note that it assumed the values unchanged.
        findings = [each for each in plan["findings"] if each["severity"] != "note"]
        return code, plan["runs"], plan["placements"], plan["evictions"], findings

    # A plan is a pure function of the hub, so only a copy that the mask has changed could plan differently.
    assert copied.hub == hub or answers(tmp_path / "copy/hub") == answers(tmp_path / "hub")


def test_the_planted_secret_is_in_no_file(tmp_path):
    text = b"".join(stable_files(hub_of(tmp_path, APPLICATION.items())).values()).decode()
    digest = first(APPLICATION.items(), "ClusterResourceSnapshot")["metadata"]["annotations"]
    assert not any(value in text for value in (*PLANTED, digest["kubernetes-fleet.io/resource-hash"]))
    assert '"password": "(masked)"' in text


def test_the_order_of_objects_and_keys_changes_no_byte(tmp_path):
    items = APPLICATION.items()
    shuffled = json.loads(json.dumps(items), object_pairs_hook=lambda pairs: dict(reversed(pairs)))
    random.Random(1).shuffle(shuffled)
    assert stable_files(hub_of(tmp_path, shuffled)) == stable_files(hub_of(tmp_path, items))


def test_the_files_follow_the_schema(tmp_path):
    for data in (*stable_files(hub_of(tmp_path, APPLICATION.items())).values(), *files_below(FORMAT_1).values()):
        jsonschema.validate(json.loads(data), SCHEMA)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"formatVersion": 1, "kind": "HubExport"}, SCHEMA)


def test_format_1_still_opens(tmp_path):
    """Never write this sample again: it stands for the exports in users' histories."""
    export = read_export_at(FORMAT_1)
    assert (export.findings, export.is_stable) == ((), True)
    assert export.hub == mask_hub(hub_of(tmp_path, APPLICATION.items()))


def test_odd_bindings_and_names_survive(tmp_path):
    items = APPLICATION.items()
    bindings = [each for each in items if each["kind"] == "ClusterResourceBinding"]
    bindings[0]["spec"]["clusterDecision"]["reason"] = 'picked "*"'
    bindings[1]["spec"]["clusterDecision"]["clusterName"] = "another"
    del bindings[2]["spec"]["clusterDecision"], bindings[3]["status"], bindings[4]["metadata"]["labels"]
    first(items, "ClusterSchedulingPolicySnapshot")["status"]["targetClusters"][0]["reason"] = '"*"'
    for name in ("../../up", "aux", "Shop", "x" * 253):
        items.append(copy.deepcopy(first(items, "ClusterResourcePlacement")))
        items[-1]["metadata"]["name"] = name
    hub = hub_of(tmp_path / "raw", items)
    files = stable_files(hub)
    assert {"placements/_._.._up.json", "placements/_aux.json"} < set(files)
    assert read(tmp_path / "copy", files).hub == mask_hub(hub)


def test_a_large_part_goes_on_in_another_file(tmp_path, monkeypatch):
    monkeypatch.setattr(stable_export, "PART_BYTES", 5000)
    hub = hub_of(tmp_path / "raw", APPLICATION.items())
    files = stable_files(hub)
    assert "placements/shop+2.json" in files
    assert read(tmp_path / "copy", files).hub == mask_hub(hub)


def test_a_checkout_on_windows_or_a_formatter_changes_nothing(tmp_path):
    files = {
        name: json.dumps(json.loads(data), indent=1, sort_keys=True) for name, data in files_below(FORMAT_1).items()
    }
    saved = {name: text.replace("\n", "\r\n").encode("utf-8-sig") for name, text in files.items()}
    assert read(tmp_path, saved).hub == read_export_at(FORMAT_1 / "index.json").hub


SHOP = "placements/shop.json"


@pytest.mark.parametrize(
    ("name", "damage", "code", "words"),
    [
        (SHOP, lambda _: None, "export-truncated", SHOP),
        (SHOP, lambda data: data[:-9], "export-truncated", "stops"),
        ("index.json", lambda _: None, "export-truncated", "index.json"),
        ("index.json", lambda data: data[:-9], "export-truncated", "stops"),
        ("index.json", lambda data: data.replace(b'Version": 1', b'Version": 2'), "export-unreadable", "format 2"),
        ("index.json", lambda data: data.replace(b"clusters.json", b"../a.json"), "export-truncated", "../a.json"),
        (SHOP, lambda data: data.replace(b'"runs"', b'"rnus"'), "export-unreadable", "rnus"),
        (SHOP, lambda data: data.replace(b'Z"]]', b'Z",null]]'), "export-unreadable", "rows"),
        (SHOP, lambda data: b"<<<<<<< HEAD\n" + data, "export-unreadable", "malformed"),
        ("export.json", lambda _: as_json(listing([])), "export-conflict", "two exports"),
    ],
)
def test_a_damaged_copy_is_no_hub(tmp_path, name, damage, code, words):
    files = files_below(FORMAT_1)
    write(tmp_path / "hub", files)
    export = read(tmp_path, {name: damage(files.get(name))})
    assert (export.hub, {each.code for each in export.findings}) == (None, {code})
    assert words in export.findings[0].message


def later(tmp_path, change, minutes=30):
    """Whether the committed copy can stay after the hub has lived on, with every agent beating."""
    items = APPLICATION.items()
    cluster, binding = first(items, "MemberCluster"), first(items, "ClusterResourceBinding")
    cluster["status"] |= {"properties": {"nodes": {"value": "3"}}, "resourceUsage": {"available": {"cpu": "7"}}}
    binding["status"]["driftedPlacements"] = [{"kind": "Service", "observationTime": "then"}]
    old = read(tmp_path / "old", stable_files(hub_of(tmp_path, items))).hub
    for each in items:
        each["metadata"]["resourceVersion"] = "99999"
        for agent in each.get("status", {}).get("agentStatus", ()):
            agent["lastReceivedHeartbeat"] = timestamp(old.taken_at + timedelta(minutes=minutes))
    change(cluster, binding, timestamp(old.taken_at))
    return only_drifted(old, hub_of(tmp_path, items))


def agent(cluster):
    return cluster["status"]["agentStatus"][0]


@pytest.mark.parametrize(
    ("change", "stays"),
    [
        pytest.param(lambda c, b, then: None, True, id="heartbeats"),
        pytest.param(lambda c, b, then: c["status"]["resourceUsage"]["available"].update(cpu="6"), True, id="capacity"),
        pytest.param(lambda c, b, then: c["status"]["properties"]["nodes"].update(value="4"), True, id="property"),
        pytest.param(
            lambda c, b, then: b["status"]["driftedPlacements"][0].update(observationTime=then), True, id="look"
        ),
        pytest.param(lambda c, b, then: agent(c).update(lastReceivedHeartbeat=then), False, id="silent-cluster"),
        pytest.param(lambda c, b, then: agent(c)["conditions"][1].update(status="False"), False, id="unhealthy"),
        pytest.param(lambda c, b, then: c["status"]["properties"].clear(), False, id="property-gone"),
        pytest.param(lambda c, b, then: c["metadata"]["labels"].update(env="x"), False, id="label"),
        pytest.param(lambda c, b, then: b["spec"].update(state="Unscheduled"), False, id="binding"),
    ],
)
def test_only_a_real_change_replaces_the_copy(tmp_path, change, stays):
    assert later(tmp_path, change) is stays


def test_a_copy_is_replaced_once_a_day(tmp_path):
    assert not later(tmp_path, lambda *_: None, minutes=24 * 60)


def test_a_cluster_that_stays_silent_changes_nothing_more(tmp_path):
    old = hub_of(tmp_path, APPLICATION.items())
    old.taken_at += timedelta(minutes=10)
    new = old.copy()
    new.taken_at += timedelta(minutes=10)
    assert only_drifted(old, new)
    new.runs.clear()
    assert not only_drifted(old, new)


@pytest.mark.parametrize(("label", "code"), [("env", 0), ("absent", 1)])
def test_an_override_of_a_secret_is_judged_the_same_under_its_mask(tmp_path, label, code):
    value = {"password": f"hunter2${{MEMBER-CLUSTER-LABEL-KEY-{label}}}"}
    patch = {"op": "add", "path": "/stringData", "value": value}
    rule = {"clusterSelector": {"clusterSelectorTerms": []}, "overrideType": "JSONPatch", "jsonPatchOverrides": [patch]}
    selector = {"group": "", "version": "v1", "kind": "Secret", "name": "database"}
    spec = {"resourceSelectors": [selector], "policy": {"overrideRules": [rule]}}
    labels = {names.PARENT_OVERRIDE: "pin", names.OVERRIDE_INDEX: "0", names.IS_LATEST: "true"}

    def fleet(kind, spec, **metadata):
        return {"apiVersion": "placement.kubernetes-fleet.io/v1beta1", "kind": kind, "metadata": metadata, "spec": spec}

    override = fleet("ResourceOverride", spec, name="pin", namespace="shop")
    items = [
        *APPLICATION.items(),
        fleet("ResourceOverride", spec, **override["metadata"], annotations={names.LAST_APPLIED: json.dumps(override)}),
        fleet("ResourceOverrideSnapshot", {"overrideSpec": spec}, name="pin-0", namespace="shop", labels=labels),
    ]
    new_run = fleet("ClusterStagedUpdateRun", first(items, "ClusterStagedUpdateRun")["spec"], name="v2")
    write(APPLICATION.write(tmp_path), {"manifests/more.json": as_json(listing([override, new_run]))})
    files = stable_files(hub_of(tmp_path / "raw", items))
    write(tmp_path / "masked/hub", files)

    (raw_code, raw), (masked_code, masked) = (
        run_json("plan", "--repo", tmp_path, "--hub", tmp_path / name / "hub") for name in ("raw", "masked")
    )
    assert (raw_code, masked_code) == (code, code)
    assert masked["runs"] == raw["runs"]
    assert "pin-0" in json.dumps(masked["runs"])
    assert "hunter2" not in repr((raw, masked, files))
