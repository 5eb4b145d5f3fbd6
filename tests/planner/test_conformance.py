"""Every recording of a real hub, through the command line."""

import json

import pytest

from tests.support.cli import run_json
from tests.support.recordings import cases

PROGRESS = {"conditions", "startTime", "endTime"}
DETAIL = {"message", "lastTransitionTime", "observedGeneration"}
DETAIL |= {"failedPlacements", "driftedPlacements", "diffedPlacements"}


def facts(value, dropped):
    """Without the named keys and the empty values that the hub omits."""
    if isinstance(value, list):
        return [facts(each, dropped) for each in value]
    if not isinstance(value, dict):
        return value
    kept = ((name, facts(each, dropped)) for name, each in value.items() if name not in dropped)
    return {name: each for name, each in kept if each not in (None, "", [], 0)}


def in_any_order(value):
    if isinstance(value, list):
        return sorted(map(in_any_order, value), key=lambda each: json.dumps(each, sort_keys=True))
    if not isinstance(value, dict):
        return value
    return {name: each if name == "selectedResources" else in_any_order(each) for name, each in value.items()}


def by_identity(entries):
    return {(each["kind"], each.get("namespace"), each["name"]): each for each in entries}


def comparable(section, entry, recorded):
    fields = {name: entry.get(name) for name in recorded if name != "hubMessage"}
    if "status" in fields and section == "runs":
        fields["status"] = facts(fields["status"], PROGRESS)
    elif "status" in fields:
        fields["status"] = in_any_order(
            facts({name: fields["status"].get(name) for name in recorded["status"]}, DETAIL)
        )
    return fields


def hide_placement_statuses(case, repo):
    items = [
        {name: value for name, value in each.items() if name != "status" or not each["kind"].endswith("Placement")}
        for each in case.items()
    ]
    for export in (repo / "hub").iterdir():
        export.unlink()
    (repo / "hub/export.json").write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": items}))


@pytest.mark.parametrize("case", cases(), ids=str)
def test_the_plan_is_what_the_hub_did(case, tmp_path):
    expected, repo = case.expected, case.write(tmp_path)
    where = ("--repo", repo, *(("--hub-version", case.hub_version) if case.hub_version else ()))
    if any("placementStatuses" in each.get("status", {}) for each in expected["placements"]):
        hide_placement_statuses(case, repo)

    exit_code, plan = run_json("plan", *where)

    assert by_identity(plan["runs"]).keys() == by_identity(expected["runs"]).keys()
    for section in ("runs", "placements", "evictions"):
        ours = by_identity(plan[section])
        for identity, recorded in by_identity(expected.get(section, [])).items():
            assert comparable(section, ours[identity], recorded) == comparable(section, recorded, recorded)
    errors = {each["code"] for each in plan["findings"] if each["severity"] == "error"}
    for run in plan["runs"]:
        if run["verdict"] == "aborts" or (run["verdict"] == "cannot-initialize" and not run["onHub"]):
            assert (exit_code, run["cause"] in errors) == (1, True)
    for cluster, received in expected.get("rendered", {}).get("clusters", {}).items():
        _, rendered = run_json("render", expected["rendered"]["run"], "--cluster", cluster, *where)
        assert sorted(rendered["items"], key=name_of) == sorted(received, key=name_of)


def name_of(body):
    return body["kind"], body["metadata"].get("namespace", ""), body["metadata"]["name"]
