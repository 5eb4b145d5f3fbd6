import json
import os

import pytest

from reconciler.adapters.files.dir_tree import DirTree
from reconciler.adapters.manifests.loading import load_manifests
from reconciler.api.yaml.limits import MAX_FILE_BYTES
from reconciler.model.settings import Config
from tests.adapters.manifests.samples import PLACEMENT, findings, names, parse, thing
from tests.support import gitrepos

TEXT = PLACEMENT + "---\n" + thing("café") + "note: |\n  two\n  lines\n"
BODIES = [each.body for each in parse(TEXT).documents]
AS_JSON = json.dumps({"apiVersion": "v1", "kind": "List", "items": BODIES}, indent=2, ensure_ascii=False)


@pytest.mark.parametrize(
    ("file", "data"),
    [
        ("a.yaml", TEXT.encode("utf-8-sig")),
        ("a.yaml", TEXT.replace("\n", "\r\n").encode("utf-16")),
        ("a.yaml", ("\ufeff" + TEXT).encode("utf-16-be")),
        ("a.yml", TEXT.rstrip().encode()),
        ("mes équipes/A B.YAML", TEXT.encode()),
        ("a.JSON", AS_JSON.encode("utf-16")),
        ("a.json", AS_JSON.replace("\n", "\r\n").encode("utf-8-sig")),
    ],
    ids=["bom", "powershell", "big-endian", "no-last-newline", "accents", "json-utf-16", "json-crlf"],
)
def test_files_as_people_save_them(tmp_path, tree_of, file, data):
    gitrepos.write(tmp_path, {f"manifests/{file}": data})
    manifests = load_manifests(tree_of(tmp_path), Config())
    assert [each.body for each in manifests.documents] == BODIES
    assert manifests.documents[0].file == f"manifests/{file}"
    assert not manifests.findings


def test_only_the_manifests_folder_is_read(load):
    assert names(load({"manifests/a.yaml": thing("a"), "b.yaml": thing("b"), "manifests/c.txt": thing("c")})) == ["a"]


def test_without_it_everything_but_our_own_and_installed_files(load):
    others = ("hub", "status", ".reconciler/templates", ".venv/lib", "web/node_modules/x", ".git")
    files = {f"{folder}/a.yaml": thing("other") for folder in others}
    manifests = load({**files, ".venv/pyvenv.cfg": "", "reconciler.yaml": "prune: false", "hubs/a.yaml": thing("a")})
    assert (names(manifests), manifests.skipped) == (["a"], ())


def test_a_mistyped_folder_is_no_empty_repository(load):
    manifests = load({"reconciler.yaml": "paths: {manifests: fleat}", "fleet/a.yaml": thing("a")})
    assert [each.code for each in manifests.findings] == ["manifests-missing"]
    assert manifests.unreadable
    assert not manifests.documents


@pytest.mark.parametrize("folder", ["", "manifests/"])
def test_foreign_files_are_skipped_and_listed(load, folder):
    foreign = {
        ".drone.yml": "kind: pipeline\nname: test\n",
        ".fluxschema.yml": "apiVersion: schema.example.com/v1\nkind: Config\nvalidate: {}\n",
        ".gitlab-ci.yml": "a:\n  script: [!reference [.b, script]]\n  script: []\n",
        ".vscode/settings.json": "{ // comment\n}",
        "._a.yaml": b"\0\5\x16\7",
        "chart/Chart.yaml": "apiVersion: v2\nname: shop\n",
        "chart/templates/p.yaml": "apiVersion: v1\nv: {{ .Values.v }}\n",
        "chart/values.yaml": "v: 1\n",
        "audit.yaml": "apiVersion: audit.k8s.io/v1\nkind: Policy\nrules: []\n",
        "envs/values.yaml": "kind: DaemonSet\nimage: {tag: a}\n",
        "kind.yaml": "apiVersion: kind.x-k8s.io/v1alpha4\nkind: Cluster\n",
        "playbook.yml": "- hosts: all\n",
        "retired.yaml": "# kind: Thing\n",
    }
    manifests = load({folder + path: text for path, text in {**foreign, "p.yaml": PLACEMENT}.items()})
    assert (names(manifests), manifests.findings, manifests.unreadable) == (["shop"], (), ())
    assert [file for file, _ in manifests.skipped] == sorted(folder + path for path in foreign)


def test_a_chart_with_kubefleet_objects_is_not_passed_over_in_silence(load):
    manifests = load({"chart/Chart.yaml": "apiVersion: v2\n", "chart/templates/p.yaml": PLACEMENT})
    assert findings(manifests) == [("chart-not-rendered", "chart/templates/p.yaml", 0)]
    assert not manifests.documents


@pytest.mark.parametrize(
    ("file", "text", "is_error"),
    [
        pytest.param("p.yaml", PLACEMENT + "v: {{ .Values.v }}\n", True, id="names-an-api"),
        pytest.param("p.yaml", PLACEMENT.encode("utf-16-le"), True, id="names-an-api-in-utf-16"),
        pytest.param("p.yaml", "version https://git-lfs.github.com/spec/v1\n", True, id="lfs"),
        pytest.param("p.yaml", "a: b: c", False, id="anywhere"),
        pytest.param("manifests/p.yaml", "a: b: c", True, id="among-manifests"),
        pytest.param("manifests/p.yaml", PLACEMENT[:6], True, id="cut-to-a-word"),
    ],
)
def test_a_broken_file_is_never_a_deletion(load, file, text, is_error):
    manifests = load({file: text})
    assert manifests.unreadable == ((file,) if is_error else ())
    assert [each.code.startswith("refused-") for each in manifests.findings] == [True] * is_error
    assert bool(manifests.skipped) != is_error


def test_an_emptied_file_gets_a_warning(load):
    assert findings(load({"manifests/a.yaml": "\n"})) == [("empty-file", "manifests/a.yaml", 1)]


def test_ignore_patterns(load):
    files = {f"manifests/{name}.yaml": thing(name) for name in ("a", "a.draft", "kept.draft", "old/b")}
    manifests = load({**files, "reconciler.yaml": "ignore: ['*.draft.yaml', '!kept*', old/]"})
    assert names(manifests) == ["a", "kept.draft"]
    assert [file for file, _ in manifests.skipped] == ["manifests/a.draft.yaml", "manifests/old/b.yaml"]


def test_a_huge_file_is_refused_unread(tmp_path):
    with (tmp_path / "a.yaml").open("wb") as file:
        file.truncate(100 * MAX_FILE_BYTES)
    assert findings(load_manifests(DirTree(tmp_path), Config())) == [("refused-over-limit", "a.yaml", 1)]


def test_links_inside_are_followed(tmp_path, tree_of):
    gitrepos.write(tmp_path, {"common/a.yaml": thing("a"), "b.txt": thing("b"), "manifests/.gitkeep": ""})
    (tmp_path / "manifests/common").symlink_to("../common")
    (tmp_path / "manifests/b.yaml").symlink_to("../b.txt")
    assert names(load_manifests(tree_of(tmp_path), Config())) == ["b", "a"]


@pytest.mark.parametrize(
    ("link", "target"),
    [
        ("a.yaml", "../../outside/a.yaml"),
        ("a.yaml", "../.git/config"),
        ("a.yaml", "nowhere"),
        ("a.yaml", "a.yaml"),
        ("folder", "../../outside"),
        ("folder", "."),
    ],
)
def test_other_links_are_unreadable(tmp_path, tree_of, link, target):
    gitrepos.write(tmp_path, {"outside/a.yaml": thing("outside"), "repo/manifests/.gitkeep": ""})
    (tmp_path / "repo/manifests" / link).symlink_to(target)
    manifests = load_manifests(tree_of(tmp_path / "repo"), Config())
    assert findings(manifests) == [("refused-unreadable", f"manifests/{link}", 0)]
    assert not manifests.documents


def test_no_name_leads_outside(tmp_path):
    gitrepos.write(tmp_path, {"repo-2/a.yaml": "", "repo/.git/config": ""})
    (tmp_path / "repo/link").symlink_to(tmp_path / "repo-2")
    tree = DirTree(tmp_path / "repo")
    for path in ("../repo-2/a.yaml", str(tmp_path / "repo-2/a.yaml"), "link/a.yaml", ".git/config", "a\0", "absent"):
        assert all(entry.problem for entry in tree.entries(path))
        with pytest.raises(FileNotFoundError):
            tree.read(path)


def test_a_pipe_is_not_opened(tmp_path):
    os.mkfifo(tmp_path / "a.yaml")
    assert findings(load_manifests(DirTree(tmp_path), Config())) == [("refused-unreadable", "a.yaml", 0)]


def test_a_submodule_that_is_not_checked_out_is_unreadable(tmp_path):
    gitrepos.write(tmp_path, {".gitmodules": '[submodule "t"]\n\tpath = manifests/team\n\turl = ../team\n'})
    (tmp_path / "manifests/team").mkdir(parents=True)
    assert load_manifests(DirTree(tmp_path), Config()).unreadable == ("manifests/team",)
    assert not load_manifests(DirTree(tmp_path), Config(ignore=("team/",))).findings


def test_a_second_tree_parses_only_what_differs(load):
    files = {"a.yaml": thing("a"), "b.yaml": thing("b")}
    before, after = load(files), load({**files, "b.yaml": thing("c")})
    assert after.documents[0] is before.documents[0]
    assert names(after) == ["a", "c"]


@pytest.mark.parametrize("text", ["404: Not Found", "Error: failed to render the chart\n", "apiVersion:", "kind: Dep"])
def test_what_a_failed_command_leaves_is_no_deletion(load, text):
    manifests = load({"manifests/a.yaml": text})
    assert (findings(manifests), manifests.unreadable) == (
        [("refused-not-an-object", "manifests/a.yaml", 1)],
        ("manifests/a.yaml",),
    )


@pytest.mark.parametrize("name", ["run.yaml.txt", "run.yam", "run", "run.jsonnet"])
def test_a_manifest_with_another_suffix_is_not_passed_over_in_silence(tmp_path, tree_of, name):
    gitrepos.write(tmp_path, {f"manifests/{name}": PLACEMENT, "manifests/README.md": PLACEMENT})
    manifests = load_manifests(tree_of(tmp_path), Config())
    assert (findings(manifests), manifests.documents) == ([("file-not-read", f"manifests/{name}", 0)], ())


@pytest.mark.parametrize("name", ["Kustomization.yaml", "kustomization.YAML"])
def test_a_misnamed_kustomization_is_an_error(load, name):
    manifests = load({name: "patches: [{path: p.yaml}]\n", "p.yaml": PLACEMENT})
    assert (findings(manifests), manifests.unreadable) == ([("kustomize-failed", name, 1)], (name,))
