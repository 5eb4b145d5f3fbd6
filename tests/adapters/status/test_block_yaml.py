"""The quick layout of status files, held against `dump_yaml`."""

import yaml
from hypothesis import given
from hypothesis import strategies as st

from reconciler.adapters.status.codec import block_yaml
from reconciler.api.yaml.writer import dump_yaml

AWKWARD = ["", "yes", "null", "1e3", "0x1f", "12:30", "2026-01-01", "a: b", "a #b", "- a", "---", " a", "a ", "'", '"']
NAMES = st.from_regex(r"[a-z][a-zA-Z0-9./-]{0,20}", fullmatch=True) | st.sampled_from(["on", "1", "a: b"])
ONE_LINE = st.sampled_from(AWKWARD) | st.text(st.characters(codec="utf-8", exclude_characters="\n"))


def records(texts):
    """As in a status file, no list is an item of a list."""
    scalars = st.none() | st.booleans() | st.integers() | texts

    def mappings(values):
        return st.dictionaries(NAMES, values | st.lists(values, max_size=3), min_size=1, max_size=4)

    return mappings(st.recursive(scalars | st.just({}), mappings, max_leaves=8))


@given(records(ONE_LINE))
def test_it_writes_the_same_bytes(record):
    assert block_yaml(record) == dump_yaml(record)


@given(records(st.lists(ONE_LINE, max_size=3).map("\n".join)))
def test_text_of_several_lines_reads_back_the_same(record):
    assert yaml.load(block_yaml(record), yaml.CSafeLoader) == yaml.load(dump_yaml(record), yaml.CSafeLoader) == record
