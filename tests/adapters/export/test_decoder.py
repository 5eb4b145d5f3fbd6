"""The quick decoder of a List, held against reading its items one by one."""

import json

from hypothesis import given
from hypothesis import strategies as st

from reconciler.adapters.export.faults import ExportFault
from reconciler.adapters.export.kubectl_output import read_output
from reconciler.adapters.export.objects import Contents, _read_quickly
from tests.adapters.export.hub_items import listing
from tests.support.recordings import cases

CASES = st.sampled_from([case for case in cases(folders=("recordings",)) if case.items()])
WRONG = st.sampled_from([None, "", "v1", "placement.kubernetes-fleet.io/v1", "Pod", 7, True, [], {}, [{}]])
FOREIGN = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "other"}}


def read(items):
    try:
        contents = read_output(json.dumps(listing(items)).encode())
    except ExportFault as fault:
        return fault.code, fault.message
    return contents.objects, contents.has_v1_clusters, contents.has_v1_placements


def is_quick(items):
    return bool(_read_quickly(json.dumps(listing(items)).encode(), Contents(), may_be_page=False))


def fields(value):
    """Each field at any depth, as its mapping and its name."""
    for key, child in value.items() if isinstance(value, dict) else enumerate(value):
        # No plan reads it, and only the slow way checks its type.
        if isinstance(value, dict) and key != "resourceVersion":
            yield value, key
        if isinstance(child, dict | list):
            yield from fields(child)


@given(CASES, st.data())
def test_both_ways_read_the_same_objects_or_name_the_same_fault(case, data):
    items = data.draw(st.lists(st.sampled_from(case.items()), min_size=1, max_size=6))
    assert is_quick(items)
    # One foreign item sends the whole List the slow way.
    assert not is_quick([*items, FOREIGN])
    assert read(items) == read([*items, FOREIGN])

    mapping, name = data.draw(st.sampled_from(list(fields(items))))
    if data.draw(st.booleans()):
        del mapping[name]
    else:
        mapping[name] = data.draw(WRONG)
    assert read(items) == read([*items, FOREIGN])
