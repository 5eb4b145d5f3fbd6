"""The quick proof that a manifest changes nothing, held against merging and defaulting in full."""

import random

import msgspec
import pytest

from reconciler.planner.admission import kubectl_apply, storing
from tests.planner.admission.samples import FULL, GONE, ODD_VALUES, admitted, edited, hub_with, paths_in

WITH_SPEC = [body for body in FULL if "spec" in body]


def drifted(body, chance):
    """The hub with this object applied, and then perhaps edited by hand."""
    hub = hub_with(body)
    for _ in range(chance.randint(0, 2)):
        (live,) = hub.objects()
        paths = [path for path in paths_in(msgspec.json.decode(msgspec.json.encode(live))) if path[0] == "spec"]
        try:
            hub = edited(hub, chance.choice(paths), chance.choice([GONE, GONE, "other", 7, *ODD_VALUES]))
        except (msgspec.ValidationError, TypeError):
            continue
    return hub


def outcome(body, hub):
    admission = admitted(body, hub=hub)
    return {key: item.stored for key, item in admission.fleet.items()}, admission.refused, admission.findings


@pytest.mark.parametrize("seed", range(4))
def test_the_full_merge_stores_the_same(seed, monkeypatch):
    chance = random.Random(seed)
    cases = [(body, drifted(body, chance)) for body in chance.choices(WITH_SPEC, k=100)]
    answers = []

    def noted(*arguments):
        answers.append(kubectl_apply.already_holds(*arguments))
        return answers[-1]

    monkeypatch.setattr(storing, "already_holds", noted)
    quick = [outcome(*case) for case in cases]
    monkeypatch.setattr(storing, "already_holds", lambda *_: False)

    assert set(answers) == {True, False}
    assert [outcome(*case) for case in cases] == quick
