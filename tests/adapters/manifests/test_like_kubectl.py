"""Each table holds what kubectl reads, and is also run through the real one."""

import json
import os
import subprocess

import pytest
import yaml

from reconciler.api.yaml.writer import dump_yaml
from reconciler.model.findings import Severity
from tests.adapters.manifests.samples import HEAD, parse
from tests.support.programs import need

VALUES = {
    **dict.fromkeys(["no", "NO", "n", "Off"], False),
    **dict.fromkeys(["on", "y", "Y", "!!bool yes"], True),
    **dict.fromkeys(["", "~", "NULL"], None),
    **{text: text for text in ["=", "12:30", "2026-01-02", "2026-01-02T03:04:05Z", "yEs", "1e400", "1.2.3", "0x"]},
    "1e3": 1000,
    "1234e56": 1.234e59,
    "0189": 189,
    "0o17": 15,
    "0123": 83,
    "0x1F": 31,
    "-0b11": -3,
    "1.10": 1.1,
    "1_000": 1000,
    "1.0": 1,
    ".5": 0.5,
    "9223372036854775807": 2**63 - 1,
    "1.234567890123456789e18": 1234567890123456800,
    "'no'": "no",
    "!!str 1.10": "1.10",
    "!custom 1": "1",
    "!!binary aGk=": "hi",
    "1\t": 1,
    "[a:1, http://b]": ["a:1", "http://b"],
    "['a?', \"\\\\/\"]": ["a?", "\\/"],
    "{on: a, 3: b, 0x10: c, 1.10: d, 1e6: e, '007': f}": {
        "true": "a", "3": "b", "16": "c", "1.1": "d", "1e+06": "e", "007": "f",
    },
    "{a: 1, a: 2}": {"a": 2},
    "{a: 1, <<: {a: 2}}": {"a": 2},
    "{<<: {a: 2}, a: 1}": {"a": 1},
    "{<<: [{a: 1}, {a: 2, b: 2}]}": {"a": 1, "b": 2},
    "{<<: {a: 1}, <<: {a: 2}}": {"a": 2},
    "{'<<': {a: 1}}": {"<<": {"a": 1}},
    "[&a 1, &a 2, *a]": [1, 2, 2],
    "{&k a: 1, b: *k}": {"a": 1, "b": "a"},
    "|\r\n  a\r\n  b": "a\nb\n",
    "a\n...": "a",
}  # fmt: skip
REFUSED = [
    *(".inf", "-.INF", ".nan", "!!int a", "!!binary $", "{~: 1}", "{[a]: 1}", "{{ .Values.v }}", "{<<: 1}"),
    *("[&a [{a: 1}], {<<: *a}]", "&a [*a]", "*a", "&a 1\n---\nv: *a", "[http://a?b]", '"\\/"', "a\n--- b", "\x1b"),
    *("1\nitems: 1", "1\nitems: [{apiVersion: v1, kind: List, items: [{apiVersion: v1, kind: Pod}]}]"),
]
RETYPED = [
    *("y", "n", "No", "~", "", "=", "<<", "1e3", "1234e56", "0189", "0o17", "0x1f", "0b-1", "1_000", "12:30", ".inf"),
    *("2026-01-02", "2026-01-02T03:04:05Z", "1.10", "+1", "a\u2028b", "a\r\nb", " a\n", "a\n---\nb", "café 😀"),
]


def kubectl(data, tmp_path):
    """The field `v` of each object, or None if kubectl refuses the file."""
    (tmp_path / "a.yaml").write_bytes(data)
    command = [need("kubectl"), "--kubeconfig", os.devnull, "label", "--local", "-f", tmp_path / "a.yaml", "x-"]
    done = subprocess.run([*command, "-o", "json"], capture_output=True, text=True)
    if done.returncode:
        return None
    return [each.get("v") for each in json.loads("[" + done.stdout.replace("}\n{", "},{") + "]")]


@pytest.mark.parametrize(("text", "value"), VALUES.items())
def test_values(text, value):
    (document,) = parse(f"{HEAD}v: {text}").documents
    assert json.dumps(document.body["v"]) == json.dumps(value)


def test_kubectl_reads_these_values(tmp_path):
    data = "\n---\n".join(f"{HEAD}v: {text}" for text in VALUES).encode()
    assert kubectl(data, tmp_path) == list(VALUES.values())


@pytest.mark.parametrize("text", REFUSED)
def test_refusals(text):
    manifests = parse(f"{HEAD}v: {text}\n")
    (finding,) = manifests.findings
    assert finding.code.startswith("refused-")
    assert finding.severity is Severity.ERROR
    assert finding.at.line == 4 + text.count("\n")
    assert finding.hint
    assert manifests.unreadable == ("a.yaml",)


@pytest.mark.parametrize("text", REFUSED)
def test_kubectl_refuses_these(text, tmp_path):
    assert kubectl(f"{HEAD}v: {text}\n".encode(), tmp_path) is None


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le"])
def test_encodings_agree_with_kubectl(encoding, tmp_path):
    data = f"{HEAD}v: café\n---\n{HEAD}v: 2\n".replace("\n", "\r\n").encode(encoding)
    expected = None if encoding == "utf-16-le" else ["café", 2]
    assert ([each.body["v"] for each in parse(data).documents] or None) == expected
    assert kubectl(data, tmp_path) == expected


def written_strings():
    value = {"values": RETYPED, "keys": dict.fromkeys(RETYPED, 1)}
    return value, HEAD + dump_yaml({"v": value})


def test_written_strings_read_back_as_strings():
    value, text = written_strings()
    assert parse(text).documents[0].body["v"] == value
    assert yaml.safe_load(text)["v"] == value


def test_kubectl_reads_written_strings(tmp_path):
    value, text = written_strings()
    assert kubectl(text.encode(), tmp_path) == [value]


def test_writing_keeps_order_and_makes_no_aliases():
    shared = {"b": Severity.NOTE, "a": "word " * 40 + "end"}
    item = f"- b: note\n  a: {shared['a']}\n"
    assert dump_yaml((shared, shared)) == item * 2
