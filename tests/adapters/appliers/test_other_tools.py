"""Files in the entry folder from which a tool that is not run makes manifests."""

import pytest

from tests.adapters.appliers.flux.repos import SYNC, WEB, review, start, web

HELMFILE, JSONNET = "clusters/hub/helmfile.yaml", "clusters/hub/web.jsonnet"
BASE = {SYNC: None, "clusters/hub/flux-system/kustomization.yaml": None, HELMFILE: "releases: []", JSONNET: "{}"}


@pytest.mark.parametrize(
    ("change", "unread"),
    [
        pytest.param({HELMFILE: "releases: [{name: web}]"}, [HELMFILE], id="helmfile"),
        pytest.param({"values/web.yaml": "tag: a"}, [HELMFILE], id="values-of-a-helmfile"),
        pytest.param({JSONNET: "{a: 1}"}, [HELMFILE, JSONNET], id="jsonnet-that-the-helmfile-may-read"),
        pytest.param({WEB: web("2.0")}, [], id="a-manifest-beside-them"),
    ],
)
def test_only_an_edit_of_its_input_costs_the_tick(tmp_path, change, unread):
    result = review(start(tmp_path / "repo", BASE), change)
    assert (result.tick, result.findings) == (not unread, [f"source-not-read {file}:0" for file in unread])
