import pytest

from reconciler.adapters.appliers.builders.remotes import Remotes
from reconciler.adapters.appliers.kustomize.building import build_folder, patch_objects
from reconciler.model.findings import Position
from reconciler.model.manifests import Spot
from tests.support.charts import chart, config_map
from tests.support.programs import need

AT = Position("applier.yaml", 5)
IMAGE = ("spec", "template", "spec", "containers", 0, "image")


@pytest.fixture(autouse=True)
def _kustomize():
    need("kustomize")


def test_a_file_of_another_folder_needs_leave_and_faults_lie_with_the_applier(tree):
    files = tree({"a.yaml": config_map("a: b")})
    arguments = (files, Remotes(), "app/kustomization.yaml", {"resources": ["../a.yaml"]}, AT)
    assert [each.file for each in build_folder(*arguments, unrestricted=True).documents] == ["a.yaml"]
    refused = build_folder(*arguments)
    assert ([each.at for each in refused.findings], refused.unreadable) == ([AT], (AT.file,))


def test_patched_objects_keep_their_lines_but_for_what_is_patched(render):
    documents = render(chart("web")).manifests.documents
    patch = "- op: add\n  path: /spec/paused\n  value: true\n"
    settings = {
        "images": [{"name": "example.com/web", "newTag": "9"}],
        "patches": [{"patch": patch, "target": {"kind": "Deployment"}}],
    }
    (web,) = patch_objects(documents, settings, AT, lambda path: Spot(Position(str(path[0]), 10))).documents
    assert (web.file, web.at("spec", "replicas").file) == ("web/templates/web.yaml", "web/values.yaml")
    assert (web.at(*IMAGE), web.at("spec", "paused")) == (Position("images", 10), Position("patches", 13))
