"""What real hubs accepted and refused."""

import json

import pytest

from reconciler.adapters.export.reading import read_export
from reconciler.adapters.files.dir_tree import DirTree
from reconciler.adapters.manifests.loading import load_manifests
from reconciler.model.settings import Config
from reconciler.planner.admission import admit
from tests.support.cli import run_json
from tests.support.recordings import admission_cases, cases


@pytest.mark.parametrize("case", admission_cases(), ids=lambda case: case["name"])
def test_validate_agrees_with_the_hub(case, tmp_path):
    for folder in ("manifests", "hub"):
        (tmp_path / folder).mkdir()
    (tmp_path / "manifests/object.yaml").write_text(case["manifest"])
    (tmp_path / "hub/export.json").write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": case["hub"]}))

    code, report = run_json("validate", "--repo", tmp_path)

    refusals = [finding for finding in report["findings"] if finding["code"].startswith("refused-")]
    assert (code, report["accepted"], not refusals) == (int(not case["accepted"]), case["accepted"], case["accepted"])
    assert all(finding["line"] and finding["hint"] for finding in refusals)


@pytest.mark.parametrize("case", cases(), ids=str)
def test_what_a_hub_took_is_admitted_and_what_it_had_is_unchanged(case, tmp_path):
    tree, config = DirTree(case.write(tmp_path)), Config(hub_version=case.hub_version)

    admission = admit(load_manifests(tree, config), read_export(tree, "hub").hub, config.settings)

    assert (admission.refused, admission.findings, admission.complete) == ({}, (), True)
    for each in admission.fleet.values():
        if each.previous:
            applied = json.loads(each.previous.metadata.annotations["kubectl.kubernetes.io/last-applied-configuration"])
            del applied["metadata"]["annotations"]
            if applied == each.manifest.body:
                assert each.stored is each.previous
