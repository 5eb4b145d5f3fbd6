"""No input gives a traceback. The generators are seeded, so a failure repeats."""

import json
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reconciler.adapters.config import load_config
from reconciler.adapters.files.dir_tree import DirTree
from reconciler.api.scalars import format_duration, parse_duration, parse_integer
from reconciler.api.selectors import LabelSelector, Requirement
from reconciler.api.yaml.writer import dump_yaml
from reconciler.model.codes import CODES
from reconciler.model.findings import CannotRun
from tests.adapters.manifests.samples import HEAD, PLACEMENT, SECRET, parse

PIECES = [
    *(bytes([byte]) for byte in b"\n\r\t\0\xff :-?[]{},#&*!|>'\"%@\\01.e"),
    *(b"\n---\n", b"\n...\n", b"<<: ", b"&a ", b"*a ", b"!!int ", b"!!binary ", b"!%ff ", b"items: ", b"~", b".inf"),
    *(b"\\ud800", b"\\U0011ffff", b"9" * 5000, *(each.encode() for each in "\u2028\x85\ufeff😀")),
]
SAMPLES = [
    f"{PLACEMENT}---\n{SECRET}",
    HEAD + 'a: &a {b: [1, "two"]}\nc:\n  <<: *a\n  d: |\n    text\n',
    json.dumps({"apiVersion": "v1", "kind": "List", "items": [parse(PLACEMENT).documents[0].body]}, indent=1),
]
SETTINGS = """\
hubVersion: v0.3.1
paths: {hub: a, status: b}
ignore: ["[a-z]*", "!b/"]
severities:
  empty-file: note
commit: {author: A <a@example.com>}
staleAfter: 1h
"""


def mutations(text, count):
    generator = random.Random(text)
    for _ in range(count):
        data = bytearray(text.encode())
        for _ in range(generator.randint(1, 3)):
            start = generator.randrange(len(data) + 1)
            data[start : start + generator.choice((0, 0, 1, 5, 500))] = generator.choice(PIECES)
        yield bytes(data)


def paths(value, above=()):
    yield above
    steps = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    for step in steps:
        yield from paths(value[step], (*above, step))


@pytest.mark.parametrize("sample", SAMPLES, ids=["yaml", "anchors", "json"])
def test_a_damaged_manifest_gives_objects_or_findings(sample):
    for data in mutations(sample, 1500):
        manifests = parse(data)
        assert all(each.code in CODES and each.at.line and each.hint for each in manifests.findings), data
        assert manifests.findings or not manifests.unreadable, data
        for document in manifests.documents:
            json.dumps(document.body, allow_nan=False, ensure_ascii=False).encode()
            assert all(document.at(*path).line for path in paths(document.body)), data


def test_damaged_settings_are_read_or_refused(tmp_path):
    refusals = []
    for data in mutations(SETTINGS, 600):
        (tmp_path / "reconciler.yaml").write_bytes(data)
        try:
            assert load_config(DirTree(tmp_path)).rules
        except CannotRun as error:
            refusals.append(error)
    assert 0 < len(refusals) < 600
    assert all(error.at.line and error.hint for error in refusals)


words = st.text() | st.text("019_.e+-xobynNO:~ \n")
values = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**63), 2**63 - 1) | st.floats(-1e15, 1e15) | words,
    lambda inner: st.lists(inner) | st.dictionaries(words, inner),
    max_leaves=15,
)


@given(values)
def test_what_we_write_reads_back(value):
    assert parse(HEAD + dump_yaml({"v": value})).documents[0].body["v"] == value


def test_durations_and_integers_parse_or_give_none():
    generator = random.Random(0)
    pieces = [*"0159.+-_ hmsnuµd٣", "ms", "9" * 19, "0" * 5000, "9" * 5000]
    for _ in range(5000):
        text = "".join(generator.choices(pieces, k=generator.randrange(6)))
        if (duration := parse_duration(text)) is not None:
            assert parse_duration(format_duration(duration)) == duration, text
        if (integer := parse_integer(text)) is not None:
            assert -(2**63) <= integer < 2**63, text


@given(st.integers(-(2**63), 2**63 - 1))
def test_every_duration_survives_formatting(nanoseconds):
    assert parse_duration(format_duration(nanoseconds)) == nanoseconds


label_texts = st.sampled_from(["a", "b", "", "a/b", "a.b/", "-", "a" * 64]) | st.text()
labels = st.dictionaries(label_texts, label_texts, max_size=3)


@given(label_texts, st.none() | st.lists(label_texts).map(tuple), labels, labels)
def test_selectors_judge_any_input(key, values, wanted, present):
    def selector(operator):
        return LabelSelector(match_expressions=(Requirement(key, operator, values),))

    assert selector("In").matches(present) != selector("NotIn").matches(present)
    assert selector("Exists").matches(present) != selector("DoesNotExist").matches(present)
    assert list(selector("in").faults())
    assert LabelSelector(wanted).matches({**present, **wanted})
    assert all(path[1] in wanted for path, _ in LabelSelector(wanted).faults())
