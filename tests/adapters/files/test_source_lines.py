import pytest

from reconciler.adapters.files.dir_tree import DirTree
from reconciler.adapters.files.source_lines import SourceLines
from reconciler.adapters.manifests.loading import load_manifests
from reconciler.model.findings import Position
from reconciler.model.settings import Config
from tests.adapters.manifests.samples import HEAD, PLACEMENT, SECRET
from tests.support import gitrepos

CONFIG_MAP = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata:\n  port: 8080\n"


@pytest.fixture
def shown(tmp_path):
    """Every line of a file that could be shown."""

    def shown(text, file="manifests/a.yaml"):
        gitrepos.write(tmp_path, {file: text})
        tree = DirTree(tmp_path)
        lines = SourceLines(tree, load_manifests(tree, Config()))
        return [line for number in range(40) if (line := lines(Position(file, number)))]

    return shown


def test_lines_of_ordinary_objects_are_shown(shown):
    assert shown(PLACEMENT.replace("\n", "\r\n").encode("utf-16")) == PLACEMENT.splitlines()
    assert shown(PLACEMENT + "a: b: c")[-1] == "a: b: c"


def test_a_secret_hides_only_itself(shown):
    assert shown(f"{PLACEMENT}---\n{SECRET}---\n{CONFIG_MAP}") == (PLACEMENT + CONFIG_MAP).splitlines()


@pytest.mark.parametrize(
    "text",
    [
        pytest.param(SECRET + "a: b: c\n", id="broken"),
        pytest.param(SECRET.replace("  pin:", "---\npin:"), id="cut-in-two"),
        pytest.param(SECRET.replace("Secret", "Secert").replace("stringData", "data"), id="mistyped"),
        pytest.param("database:\n  pin: @424242\n", id="chart-values"),
        pytest.param("- op: replace\n  path: /pin\n  value: @424242\n", id="json-patch"),
        pytest.param("apiVersion: v1\nkind: Config\nusers:\n- user: {token: @424242}\n", id="kubeconfig"),
        pytest.param(SECRET + CONFIG_MAP, id="no-separator"),
        pytest.param(HEAD + "data:\n  a.yaml:\n    kind: Secret\n    data:\n      pin: 424242\n", id="envelope"),
        pytest.param(CONFIG_MAP + "  a.yaml: |\n    kind: Secret\n    data: {pin: 424242}\n", id="old-envelope"),
        pytest.param(HEAD + "patches:\n- path: /data/pin\n  value: 424242\n", id="override"),
        pytest.param('{"apiVersion":"v1","kind":"A"}{"apiVersion":"v1","kind":"Secret","data":424242}', id="one-line"),
    ],
)
def test_no_line_shows_a_value(shown, text):
    assert "424242" not in "".join(shown(text))


def test_lines_of_a_patch_are_shown(shown, tmp_path):
    gitrepos.write(tmp_path, {"manifests/kustomization.yaml": "patches: [{path: a.yaml}]"})
    assert shown(PLACEMENT) == PLACEMENT.splitlines()


def test_other_files_are_not_shown(shown):
    assert shown("PIN=424242\n", "manifests/a.env") == []
