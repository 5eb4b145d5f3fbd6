"""Sparing a settled placement its rendering never hides a shipment."""

import random
from contextlib import suppress

import pytest

from reconciler.analysis.review.shipments import unreleased
from reconciler.planner.members.rollouts import PendingRollouts
from tests.support.recordings import cases
from tests.support.scenario import Scenario

AT_REST = ("lifecycle/07", "lifecycle/10", "status/healthy", "status/overridden", "render/env")


def bend(scenario, chance):
    """One edit of git or of the export, unless the recording lacks the object for it."""
    binding = chance.choice(scenario.all_on_hub("Binding"))
    cluster, env = binding["spec"]["targetCluster"], chance.choice(["prod", "canary"])
    edits = [
        lambda: scenario.set_image("web:9"),
        lambda: scenario.relabel(cluster, env=env),
        lambda: scenario.relabel(cluster, team="a"),
        lambda: scenario.add_cluster("newcomer", env=env, order="9"),
        lambda: scenario.add_run("next"),
        lambda: scenario.git("Override")["spec"]["policy"]["overrideRules"][0].update(clusterSelector={}),
        lambda: scenario.drop_from_git("Deployment"),
        lambda: scenario.hub("MemberCluster", cluster)["metadata"]["labels"].update(env=env),
        lambda: scenario.drop_from_hub("OverrideSnapshot", scenario.hub("OverrideSnapshot")["metadata"]["name"]),
        lambda: scenario.items.remove(binding),
        lambda: binding["spec"].update(state=chance.choice(["Scheduled", "Unscheduled"])),
        lambda: binding["metadata"].update(deletionTimestamp="2026-12-25T10:00:00Z"),
        lambda: binding["spec"].update(resourceSnapshotName=chance.choice(["", "shop-0-snapshot"])),
        lambda: binding["spec"].update(resourceOverrideSnapshots=[], clusterResourceOverrideSnapshots=[]),
    ]
    with suppress(IndexError):
        chance.choice(edits)()


@pytest.mark.parametrize("case", cases(*AT_REST, folders=["recordings"]), ids=str)
def test_rendering_everything_finds_the_same(case, monkeypatch):
    chance, plans = random.Random(case.name), []
    for number in range(30):
        scenario = Scenario(case.name)
        for _ in range(number % 3):
            bend(scenario, chance)
        plans.append(scenario.plan())
    settled = {PendingRollouts(plan, plan.members).is_settled(ref) for plan in plans for ref in plan.placements}
    fast = list(map(unreleased, plans))

    monkeypatch.setattr(PendingRollouts, "is_settled", lambda *_: False)
    assert fast == list(map(unreleased, plans))
    assert settled == {True, False}
