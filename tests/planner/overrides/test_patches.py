import copy

import pytest

from reconciler.model.codes import CODES
from reconciler.model.findings import HubFault
from reconciler.planner.overrides.patches import patched

DOCUMENT = {"list": ["a", "b"], "map": {"key": 1, "null": None}, "items": [{"name": "x"}], "text": "plain"}


@pytest.mark.parametrize(
    ("op", "path", "changed"),
    [
        ("add", "/map/key", {"map": {"key": "new", "null": None}}),
        ("add", "/map/a~1b~0c~01", {"map": {"key": 1, "null": None, "a/b~c~1": "new"}}),
        ("add", "/map/-", {"map": {"key": 1, "null": None, "-": "new"}}),
        *(("add", f"/list/{end}", {"list": ["a", "b", "new"]}) for end in ("-", "2", "-1")),
        *(("add", f"/list/{middle}", {"list": ["a", "new", "b"]}) for middle in ("1", "01", "+1", "-2")),
        *(("add", f"/list/{start}", {"list": ["new", "a", "b"]}) for start in ("0", "-0", "-3")),
        ("replace", "/map/null", {"map": {"key": 1, "null": "new"}}),
        ("replace", "/map", {"map": "new"}),
        ("replace", "/list/-1", {"list": ["a", "new"]}),
        ("replace", "/items/-1/name", {"items": [{"name": "new"}]}),
        ("remove", "/map/null", {"map": {"key": 1}}),
        ("remove", "/list/-2", {"list": ["b"]}),
    ],
)
def test_patch_leaves_the_original_alone(op, path, changed):
    original = copy.deepcopy(DOCUMENT)
    assert patched(original, op, path, "new") == DOCUMENT | changed
    assert original == DOCUMENT


@pytest.mark.parametrize(
    ("op", "path", "code"),
    [
        *((op, "/absent/key", "patch-parent-missing") for op in ("add", "replace", "remove")),
        *(("add", path, "patch-parent-missing") for path in ("/text/0", "/map/null/x", "/items/1/x", "/items/-/x")),
        *(("replace", path, "patch-key-missing") for path in ("/map/absent", "/list/2", "/list/-3", "/list/-")),
        ("remove", "/map/absent", "patch-remove-missing"),
        *(("add", path, "patch-index-out-of-range") for path in ("/list/3", "/list/-4")),
        *(("remove", path, "patch-index-out-of-range") for path in ("/list/2", "/list/-3")),
        *(("add", path, "patch-index-invalid") for path in ("/list/a", "/list/1_0", "/list/ 1", "/list/" + "9" * 20)),
        ("remove", "/list/-", "patch-index-invalid"),
    ],
)
def test_failure(op, path, code):
    with pytest.raises(HubFault) as caught:
        patched(DOCUMENT, op, path, "new")
    assert caught.value.code == code
    assert code in CODES


def test_an_unescaped_slash_in_a_label_gets_its_own_hint():
    with pytest.raises(HubFault) as caught:
        patched({"metadata": {"labels": {}}}, "add", "/metadata/labels/example.com/team", "shop")
    assert caught.value.message == "there is no /metadata/labels/example.com"
    assert "~1" in caught.value.hint
