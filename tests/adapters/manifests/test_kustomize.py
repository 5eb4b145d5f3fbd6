import base64

import pytest

from reconciler.adapters.manifests.loading import load_manifests
from reconciler.model.findings import Position
from reconciler.model.settings import Config
from tests.adapters.manifests.samples import PLACEMENT, SECRET, findings, names, thing
from tests.support import gitrepos
from tests.support.programs import need

PATCH = """\
apiVersion: placement.kubernetes-fleet.io/v1beta1
kind: ClusterResourcePlacement
metadata: {name: shop}
spec:
  policy:
    numberOfClusters: 5
"""
OVERLAY = {
    "manifests/base/kustomization.yaml": "resources: [shop.yaml]\n",
    "manifests/base/shop.yaml": PLACEMENT,
    "manifests/prod é/kustomization.yaml": "namePrefix: prod-\nresources: [../base]\npatches: [{path: p.yaml}]\n",
    "manifests/prod é/p.yaml": PATCH,
    "manifests/plain.yaml": thing("plain"),
}


@pytest.fixture(autouse=True)
def _kustomize():
    need("kustomize")


@pytest.fixture
def only_on_path(tmp_path, monkeypatch):
    def only_on_path(*programs):
        (tmp_path / "bin").mkdir()
        for program in programs:
            (tmp_path / "bin" / program).symlink_to(need(program))
        monkeypatch.setenv("PATH", str(tmp_path / "bin"))

    return only_on_path


def test_an_overlay_is_built_and_traced_to_its_sources(tmp_path, tree_of):
    gitrepos.write(tmp_path, OVERLAY)
    manifests = load_manifests(tree_of(tmp_path), Config())
    assert (names(manifests), manifests.findings, manifests.skipped) == (["prod-shop", "plain"], (), ())
    shop = manifests.documents[0]
    assert shop.body["metadata"] == {"name": "prod-shop"}
    assert shop.body["spec"]["policy"] == {"placementType": "PickN", "numberOfClusters": 5}
    assert shop.at("spec", "policy", "placementType") == Position("manifests/base/shop.yaml", 9, 20)
    assert shop.at("spec", "policy", "numberOfClusters") == Position("manifests/prod é/p.yaml", 6, 23)
    assert shop.locate(("metadata", "name")) == (Position("manifests/base/shop.yaml", 4, 9), None)


def test_kubectl_builds_it_too(load, only_on_path):
    only_on_path("kubectl")
    assert names(load(OVERLAY)) == ["prod-shop", "plain"]


def test_without_a_program_no_patch_is_read(load, only_on_path):
    only_on_path()
    manifests = load(OVERLAY)
    assert findings(manifests) == [("kustomize-missing", "manifests/prod é/kustomization.yaml", 0)]
    assert names(manifests) == ["plain"]
    assert manifests.unreadable


def test_a_build_is_repeated_only_if_one_of_its_files_differs(load):
    first, second = load(OVERLAY), load({**OVERLAY, "manifests/plain.yaml": thing("other")})
    assert second.documents[0].body["spec"] is first.documents[0].body["spec"]
    third = load({**OVERLAY, "manifests/base/shop.yaml": PLACEMENT.replace("PickN", "PickAll")})
    assert third.documents[0].body["spec"]["policy"]["placementType"] == "PickAll"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_from_windows(load, encoding):
    files = {**OVERLAY, "manifests/base/shop.yaml": f"{PLACEMENT}---\n{thing('b')}"}
    saved = {path: text.replace("\n", "\r\n").encode(encoding) for path, text in files.items()}
    assert [each.body for each in load(saved).documents] == [each.body for each in load(files).documents]


def test_components_generators_and_plugins_get_their_files(load):
    manifests = load(
        {
            "base/Kustomization": "resources: [shop.yaml]\n",
            "base/shop.yaml": PLACEMENT,
            "manifests/part/kustomization.yml": "kind: Component\ncommonAnnotations: {team: a}\n",
            "manifests/kustomization.yaml": "resources: [../base]\ncomponents: [part]\ntransformers: [t.yaml]\n"
            "configMapGenerator: [{name: c, files: [key=a.txt], envs: [a.env]}]",
            "manifests/t.yaml": "apiVersion: builtin\nkind: PatchTransformer\nmetadata: {name: t}\npath: p.yaml\n",
            "manifests/p.yaml": PATCH,
            "manifests/a.txt": "text",
            "manifests/a.env": "A=1\n",
        }
    )
    assert not manifests.findings
    generated, shop = manifests.documents
    assert (generated.file, generated.body["data"]) == ("manifests/kustomization.yaml", {"A": "1", "key": "text"})
    assert (shop.file, shop.body["metadata"]["annotations"]) == ("base/shop.yaml", {"team": "a"})
    assert shop.body["spec"]["policy"]["numberOfClusters"] == 5


def test_a_kustomization_above_the_manifests_folder_counts(load):
    root = "resources: [manifests/shop.yaml]\npatches: [{path: manifests/p.yaml}]\n"
    (shop,) = load({"kustomization.yaml": root, "manifests/shop.yaml": PLACEMENT, "manifests/p.yaml": PATCH}).documents
    assert shop.body["spec"]["policy"] == {"placementType": "PickN", "numberOfClusters": 5}


def test_what_is_not_listed_is_not_applied(load):
    manifests = load(
        {
            "kustomization.yaml": "resources: [a.yaml]\n",
            "a.yaml": thing("a"),
            "forgotten.yaml": thing("forgotten"),
            "notes.yaml": "a: 1\n",
            "retired/kustomization.yaml": "resources: [b.yaml]\n",
            "retired/b.yaml": thing("b"),
        }
    )
    assert names(manifests) == ["a"]
    assert findings(manifests) == [
        ("not-in-kustomization", "forgotten.yaml", 1),
        ("not-in-kustomization", "retired/kustomization.yaml", 1),
    ]


def test_overlays_for_two_hubs_ask_for_a_choice(load):
    files = {**OVERLAY, "manifests/test/kustomization.yaml": "namePrefix: prod-\nresources: [../base]\n"}
    assert findings(load(files)) == [("kustomize-overlap", "manifests/test/kustomization.yaml", 0)]
    assert names(load({**files, "reconciler.yaml": "paths: {manifests: manifests/test}"})) == ["prod-shop"]


def test_a_flux_kustomization_is_an_object(load):
    flux = "apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nmetadata: {name: flux}\n"
    assert names(load({"kustomization.yaml": flux, "a.yaml": thing("a")})) == ["a", "flux"]


@pytest.mark.parametrize(
    ("text", "says", "line"),
    [
        pytest.param("resources:\n- absent.yaml\n", "no file", 2, id="absent"),
        pytest.param("resources:\n- ../../outside\n", "outside", 2, id="outside"),
        pytest.param("Resources:\n- /outside\n", "outside", 2, id="absolute"),
        pytest.param("resources:\n- https://example.invalid/a.yaml\n", "remote", 2, id="remote"),
        pytest.param("resources:\n- .\n", "circle", 2, id="circle"),
        pytest.param("resources: [a\n", "not valid YAML", 1, id="syntax"),
        pytest.param("kind: Kustomization\n", "empty", 1, id="cut-short"),
        pytest.param("patches: [{path: p.yaml}]\n", "no matches", 1, id="bare-patch"),
        pytest.param("helmCharts: [{name: a}]\n", "Helm", 1, id="helm"),
    ],
)
def test_a_failed_build_yields_nothing_and_is_no_deletion(load, text, says, line):
    manifests = load({"manifests/kustomization.yaml": text, "manifests/p.yaml": PATCH})
    (finding,) = manifests.findings
    assert says in finding.message
    assert finding.at[:2] == ("manifests/kustomization.yaml", line)
    assert "reconciler-" not in finding.message
    assert manifests.unreadable
    assert not manifests.documents


def test_a_syntax_error_is_shown_in_its_own_file(load):
    manifests = load({**OVERLAY, "manifests/base/shop.yaml": PLACEMENT + "a: b: c\n"})
    assert findings(manifests) == [("refused-syntax", "manifests/base/shop.yaml", 11)]


def test_an_emptied_resource_gets_a_warning(load):
    assert findings(load({"kustomization.yaml": "resources: [a.yaml]", "a.yaml": ""})) == [("empty-file", "a.yaml", 1)]


def test_a_listed_link_does_not_lead_outside(tmp_path, tree_of):
    gitrepos.write(tmp_path, {"outside.yaml": thing("outside"), "repo/kustomization.yaml": "resources: [a.yaml]\n"})
    (tmp_path / "repo/a.yaml").symlink_to("../outside.yaml")
    manifests = load_manifests(tree_of(tmp_path / "repo"), Config())
    assert findings(manifests) == [("kustomize-failed", "kustomization.yaml", 1)]


@pytest.mark.parametrize(
    "files",
    [
        {"kustomization.yaml": "resources: [s.yaml]\n", "s.yaml": SECRET.replace("  name: pin\n", "")},
        {"kustomization.yaml": "secretGenerator: [{name: a, literals: ['424242x']}]\n"},
        {"kustomization.yaml": "secretGenerator: [{name: a, envs: [pin=424242]}]\n"},
    ],
)
def test_no_complaint_quotes_a_secret(load, files):
    manifests = load(files)
    assert [each.code for each in manifests.findings] == ["kustomize-failed"]
    assert "424242" not in repr(manifests.findings)


def test_a_patch_without_a_target_is_named_beside_a_secret(load):
    kustomization = "resources: [s.yaml]\npatches: [{path: p.yaml}]\n"
    (finding,) = load({"kustomization.yaml": kustomization, "s.yaml": SECRET, "p.yaml": PATCH}).findings
    assert "target for patch ClusterResourcePlacement" in finding.message


def test_a_resource_that_is_not_utf_8_is_refused_and_a_generator_takes_any_bytes(load):
    files = {"kustomization.yaml": "resources: [a.yaml]\n", "a.yaml": thing("a").encode() + b"v: caf\xe9\n"}
    assert findings(load(files)) == [("refused-encoding", "a.yaml", 4)]
    (generated,) = load({**files, "kustomization.yaml": "configMapGenerator: [{name: a, files: [a.yaml]}]"}).documents
    assert base64.b64decode(generated.body["binaryData"]["a.yaml"]) == files["a.yaml"]


def test_overlays_that_differ_in_their_namespace_overlap_in_cluster_scoped_objects(load):
    overlays = {f"{name}/kustomization.yaml": f"namespace: {name}\nresources: [../base]\n" for name in "ab"}
    manifests = load({**overlays, "base/kustomization.yaml": "resources: [p.yaml]\n", "base/p.yaml": PLACEMENT})
    assert findings(manifests) == [("kustomize-overlap", "b/kustomization.yaml", 0)]


def test_an_ignored_file_that_is_built_is_not_called_skipped(load):
    files = {"kustomization.yaml": "resources: [a.yaml]", "a.yaml": thing("a"), "reconciler.yaml": "ignore: [a.yaml]"}
    assert (names(load(files)), load(files).skipped) == (["a"], ())
