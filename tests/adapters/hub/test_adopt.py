import pytest
import yaml

from reconciler.adapters.hub.adopt import adopt
from reconciler.api.versions import rules_for
from tests.adapters.export.hub_items import APPLICATION, first, hub_of
from tests.support.cli import run_json
from tests.support.gitrepos import write
from tests.support.recordings import cases


@pytest.mark.parametrize("case", cases("status/", "render/"), ids=str)
def test_adopted_manifests_are_accepted_and_say_what_the_hub_has(tmp_path, case):
    hub = hub_of(tmp_path, case.items())
    files, skipped = adopt(hub, rules_for(case.hub_version))
    assert len(files) + len(skipped) == len(hub.placements) + len(hub.strategies) + len(hub.overrides)
    stored = {
        (each["kind"], each["metadata"].get("namespace"), each["metadata"]["name"]): each for each in case.items()
    }
    for manifest in map(yaml.safe_load, files.values()):
        original = stored[manifest["kind"], manifest["metadata"].get("namespace"), manifest["metadata"]["name"]]
        assert (manifest["spec"], set(manifest)) == (original["spec"], {"apiVersion", "kind", "metadata", "spec"})
    write(tmp_path / "manifests", files)
    code, report = run_json("validate", "--repo", tmp_path, "--hub-version", case.hub_version or "latest")
    assert code == 0, report["findings"]


def test_an_appliers_bookkeeping_is_dropped_and_the_teams_labels_stay(tmp_path):
    items = APPLICATION.items()
    first(items, "ClusterResourcePlacement")["metadata"]["labels"] = {
        "team": "a",
        "kustomize.toolkit.fluxcd.io/name": "b",
    }
    files, _ = adopt(hub_of(tmp_path, items))
    assert yaml.safe_load(files["placements/shop.yaml"])["metadata"] == {"name": "shop", "labels": {"team": "a"}}


def test_what_needs_a_mask_or_is_being_deleted_is_listed(tmp_path):
    items = APPLICATION.items()
    spec = first(items, "ClusterResourceOverride")["spec"]
    spec["clusterResourceSelectors"][0] |= {"group": "", "kind": "Namespace"}
    spec["policy"]["overrideRules"][0]["jsonPatchOverrides"] = [{"op": "add", "path": "/data/pin", "value": "424242"}]
    first(items, "ClusterResourcePlacement")["metadata"]["deletionTimestamp"] = "2026-01-01T00:00:00Z"
    files, (deleted, secret) = adopt(hub_of(tmp_path, items))
    assert (deleted, secret[:24]) == ("ClusterResourcePlacement/shop: it is being deleted", "ClusterResourceOverride/")
    assert "424242" not in repr((files, secret))
