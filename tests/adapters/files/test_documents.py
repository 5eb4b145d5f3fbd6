import json

import pytest

from reconciler.api.yaml.limits import MAX_DEPTH, MAX_DOCUMENTS, MAX_FAULTS, MAX_FILE_BYTES, MAX_PIECES
from reconciler.model.findings import Position, Severity
from tests.adapters.manifests.samples import HEAD, PLACEMENT, SECRET, findings, names, parse, thing

STAGES = HEAD + "stages:\n- &s {name: canary, maxConcurrency: 1}\n"
OBJECT = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "a"}}


def test_a_key_after_a_merge_overrides_it():
    manifests = parse(STAGES + "- <<: *s\n  name: prod\n")
    (document,) = manifests.documents
    assert [stage["name"] for stage in document.body["stages"]] == ["canary", "prod"]
    assert not manifests.findings
    assert document.at("stages", 1, "name").line == 7
    assert document.at("stages", 1, "maxConcurrency").line == 5


def test_a_key_before_a_merge_is_lost_with_a_warning():
    manifests = parse(STAGES + "- name: prod\n  <<: *s\n")
    assert [stage["name"] for stage in manifests.documents[0].body["stages"]] == ["canary", "canary"]
    assert findings(manifests) == [("merge-overrides-key", "a.yaml", 6)]
    assert manifests.findings[0].severity is Severity.WARNING


def test_a_repeated_merge_is_only_a_warning():
    manifests = parse(STAGES + "- <<: *s\n  <<: *s\n")
    assert [(each.code, each.severity) for each in manifests.findings] == [("repeated-merge", Severity.WARNING)]
    assert not manifests.unreadable


def test_uses_of_an_anchor_share_nothing():
    body = parse(HEAD + "a: &x {inner: [1]}\nb: *x\nc: {<<: *x}\n").documents[0].body
    body["a"]["inner"].append(2)
    assert body["b"] == body["c"] == {"inner": [1]}


@pytest.mark.parametrize(
    "text",
    [
        pytest.param(f"---\n{HEAD}stages: [a]\nstages: [b]\n", id="yaml"),
        pytest.param(f"---\n{HEAD}on: a\n'true': b\n", id="same-in-json"),
        pytest.param('\n{\n"apiVersion": "v1",\n"kind": "A",\n"v": 1,\n"v": 2}', id="json"),
    ],
)
def test_a_duplicate_key_names_both_lines(text):
    (finding,) = parse(text).findings
    assert (finding.code, finding.severity, finding.at.line) == ("duplicate-key", Severity.ERROR, 6)
    assert "lines 5 and 6" in finding.message


def test_a_missing_separator_is_no_deletion():
    assert parse(thing("a") + thing("b")).unreadable == ("a.yaml",)


def test_positions_and_source_text():
    text = f"---\n# note\n---\n{HEAD}spec:\n  version: 1.10\n  list:\n  - é: no\n  empty:\n---\n"
    manifests = parse(text)
    (document,) = manifests.documents
    assert not manifests.findings
    assert document.at() == Position("a.yaml", 4, 1)
    assert document.locate(("spec", "version")) == (Position("a.yaml", 8, 12), "1.10")
    assert document.locate(("spec", "list", 0, "é")) == (Position("a.yaml", 10, 8), "no")
    assert document.at("spec", "empty") == Position("a.yaml", 11, 3)
    assert document.locate(("spec", "list", 5, "absent")) == (Position("a.yaml", 9, 3), None)


def test_lists_are_opened():
    head = "apiVersion: cluster.kubernetes-fleet.io/v1\nkind: MemberClusterList\nitems:\n"
    first, second = parse(head + "- metadata: {name: a}\n- metadata:\n    name: b\n").documents
    assert (second.body["apiVersion"], second.body["kind"]) == ("cluster.kubernetes-fleet.io/v1", "MemberCluster")
    assert (first.at().line, second.at().line, second.at("metadata", "name").line) == (4, 5, 6)


@pytest.mark.parametrize("items", ["[]", "null"])
def test_an_empty_list_is_no_fault(items):
    manifests = parse(f"{{apiVersion: v1, kind: List, items: {items}}}")
    assert (manifests.documents, manifests.findings) == ((), ())


def test_json_values_in_a_row():
    odd = {**OBJECT, "text": "😀\x7f\u2028", "number": 1.0}
    text = json.dumps(OBJECT, indent="\t") + " " + json.dumps(odd, indent=1).replace("\\u2028", "\u2028\\/\\ud800")
    first, second = parse(text, "a.json").documents
    assert first.at("metadata", "name") == Position("a.json", 5, 11)
    assert (second.body["text"], repr(second.body["number"])) == ("😀\x7f\u2028/\ufffd", "1")
    assert second.at() == Position("a.json", 7, 3)
    assert second.locate(("number",)) == (Position("a.json", 14, 12), "1.0")


@pytest.mark.parametrize(
    ("text", "code", "line", "fix"),
    [
        pytest.param(HEAD + "a:\n\tb: 1\n", "refused-syntax", 5, "not tabs", id="tab"),
        pytest.param(HEAD + "a: b: c\n", "refused-syntax", 4, "quote", id="colon"),
        pytest.param(HEAD + "a:b\nc: 1\n", "refused-syntax", 4, "space after", id="no-space"),
        pytest.param(HEAD + 'a: "b\nc: 1\n', "refused-syntax", 4, "close the quote", id="open-quote"),
        pytest.param(HEAD + "a: [b,\n c", "refused-syntax", 4, "cut short", id="open-bracket"),
        pytest.param(HEAD + "{{- if .x }}\n", "refused-syntax", 4, "template", id="template"),
        pytest.param(HEAD + "...\n" + HEAD, "refused-syntax", 4, "---", id="document-end"),
        pytest.param(f"{HEAD}---\n{HEAD}".replace("\n", "\r"), "refused-syntax", 4, "line ends", id="cr"),
        pytest.param(f"```yaml\n{HEAD}```\n", "refused-syntax", 1, "Markdown", id="fence"),
        pytest.param(HEAD + "a: |\n<<<<<<< HEAD\n=======\n>>>>>>> b\n", "refused-syntax", 5, "merge", id="conflict"),
        pytest.param(HEAD.encode() + b"a: caf\xe9\n", "refused-encoding", 4, "UTF-8", id="latin-1"),
        pytest.param(HEAD.encode("utf-16-le"), "refused-encoding", 1, "UTF-8", id="utf-16-without-mark"),
        pytest.param(HEAD + "---\nspec: {}\n", "refused-not-an-object", 5, "stray", id="stray-separator"),
        pytest.param(PLACEMENT[:40], "refused-not-an-object", 1, "needs both", id="cut-short"),
        pytest.param(HEAD.replace("apiV", "apiv"), "refused-not-an-object", 1, "exactly", id="misspelled"),
        pytest.param(json.dumps([OBJECT]), "refused-not-an-object", 1, "kind: List", id="array"),
        pytest.param(HEAD + "items: []\n", "refused-not-an-object", 4, "remove", id="items-in-an-object"),
        pytest.param("", "refused-not-an-object", 1, "pipe", id="nothing-piped"),
        pytest.param("version https://git-lfs.github.com/spec/v1\n", "refused-unreadable", 1, "LFS", id="lfs"),
    ],
)
def test_faults_have_a_line_and_a_fix(text, code, line, fix):
    manifests = parse(text)
    assert findings(manifests) == [(code, "a.yaml", line)]
    assert fix in manifests.findings[0].hint
    assert manifests.unreadable == ("a.yaml",)


@pytest.mark.parametrize(
    ("text", "fix"), [('{"apiVersion": "v1",\n"kind": "A",}', "comma"), ('{"apiVersion": "v1",\n"ki', "cut short")]
)
def test_a_json_file_must_be_json(text, fix):
    manifests = parse(text, "a.JSON")
    assert findings(manifests) == [("refused-syntax", "a.JSON", 2)]
    assert fix in manifests.findings[0].hint


def test_one_bad_document_does_not_hide_the_others():
    manifests = parse(f"{thing('a')}---\na: b: c\n---\n{thing('b')}---\n[\n")
    assert names(manifests) == ["a", "b"]
    assert [line for _, _, line in findings(manifests)] == [5, 11]


@pytest.mark.parametrize(
    "value", ["*424242", "!!int a424242", '"424242', "@424242", "424242: a: b", "!!binary 424242$"]
)
def test_no_fault_quotes_a_value(value):
    manifests = parse(SECRET.replace('"424242"', value))
    assert manifests.findings
    assert "424242" not in repr(manifests.findings)


def nested(levels):
    return "[" * levels + "]" * levels


@pytest.mark.parametrize(
    "text",
    [
        pytest.param(lambda: f"{HEAD}v: {nested(MAX_DEPTH)}", id="just-too-deep"),
        pytest.param(lambda: f"{HEAD}v: {nested(200_000)}", id="brackets"),
        pytest.param(lambda: f"{HEAD}v:\n{'- ' * 200_000}", id="dashes"),
        pytest.param(lambda: f'{{"v": {nested(MAX_DEPTH)}}}', id="json-just-too-deep"),
        pytest.param(lambda: f'{{"v": {nested(200_000)}}}', id="json"),
        pytest.param(lambda: f"{HEAD}a: &a {nested(100)}\nb: {'[' * 100}*a{']' * 100}", id="deep-by-alias"),
        pytest.param(
            lambda: HEAD + "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60)),
            id="aliases",
        ),
        pytest.param(lambda: f"{HEAD}v: [&a {'x' * 10**6}{', *a' * 1000}]", id="one-long-alias"),
        pytest.param(lambda: "a\n---\n" * (MAX_DOCUMENTS + 1), id="documents"),
        pytest.param(lambda: f"{HEAD}v: [{'a,' * MAX_PIECES}]", id="values"),
        pytest.param(lambda: json.dumps({**OBJECT, "kind": "AList", "items": [{}] * (MAX_DOCUMENTS + 1)}), id="items"),
        pytest.param(lambda: "#" * (MAX_FILE_BYTES + 1), id="size"),
    ],
)
def test_limits(text):
    manifests = parse(text())
    assert [each.code for each in manifests.findings] == ["refused-over-limit"]
    assert manifests.unreadable


def test_input_within_the_limits_is_read():
    assert names(parse(f"{HEAD}v: {nested(MAX_DEPTH - 1)}\nw: [&a {'x' * 1000}{', *a' * 50}]")) == ["a"]


def test_faults_of_one_file_are_bounded():
    assert len(parse(HEAD + "---\na\n" * 1000).findings) == MAX_FAULTS
