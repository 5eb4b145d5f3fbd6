import random

import pytest

from tests.planner.scheduler.builders import (
    affinity,
    binding,
    cluster,
    fulfilled,
    labelled,
    pick_n,
    picked,
    plain,
    reasons,
    scheduled,
    scores,
    sorted_by,
    spread_over,
    states,
)


def zones(**zone_of):
    return [cluster(name, {"zone": zone} if zone else {}) for name, zone in zone_of.items()]


def test_a_tie_goes_to_the_name_that_sorts_last():
    assert picked(scheduled(pick_n(2), plain("c10", "c9", "c2", "b"))) == ["c2", "c9"]


def test_an_obsolete_binding_wins_a_tie_but_not_against_a_point():
    clusters = [cluster("a"), cluster("b"), cluster("c", {"fast": "yes"})]
    policy = affinity(preferred=[{"weight": 1, "preference": labelled(fast="yes")}])
    assert picked(scheduled(pick_n(2, **policy), clusters, [binding("a", index=0)])) == ["a", "c"]
    assert picked(scheduled(pick_n(1, **policy), clusters, [binding("a", index=0)])) == ["c"]


@pytest.mark.parametrize(
    ("order", "weight", "expected"),
    [("Descending", 10, [0, 3, 10]), ("Ascending", 2, [2, 2, 0]), ("Descending", -10, [0, -3, -10])],
)
def test_a_sorter_rounds_halves_away_from_zero(order, weight, expected):
    clusters = [cluster(name, properties={"n": value}) for name, value in zip("abc", "014", strict=True)]
    result = scheduled(pick_n(1, **affinity(preferred=[sorted_by("n", order, weight)])), [*clusters, cluster("d")])
    assert [points for _, points in scores(result).values()] == [*expected, 0]


def test_a_sorters_range_spans_clusters_that_are_no_candidates():
    clusters = [cluster("a", properties={"n": "0"}), cluster("b", properties={"n": "10"})]
    clusters += [cluster("c", properties={"n": "100"}, agentStatus=[])]
    result = scheduled(pick_n(1, **affinity(preferred=[sorted_by("n", "Descending", 100)])), clusters)
    assert scores(result) == {"a": (0, 0), "b": (0, 10)}


def test_a_sorter_gives_nothing_when_all_values_are_equal():
    clusters = [cluster(name, properties={"n": "5"}) for name in "ab"]
    result = scheduled(pick_n(1, **affinity(preferred=[sorted_by("n", "Ascending", 100)])), clusters)
    assert set(scores(result).values()) == {(0, 0)}


@pytest.mark.parametrize("value", ["many", "1e400"])
def test_a_sorter_fails_on_a_value_anywhere_in_the_fleet(value):
    clusters = [cluster("a", properties={"n": "1"}), cluster("b", properties={"n": value}, agentStatus=[])]
    result = scheduled(pick_n(1, **affinity(preferred=[sorted_by("n", "Ascending", 1)])), clusters)
    assert (result.fault.code, result.bindings) == ("scheduler-property-unreadable", ())


def test_spread_picks_one_cluster_a_cycle():
    result = scheduled(pick_n(3, spread_over("zone")), zones(a="east", b="east", c="west"))
    assert scores(result) == {"c": (-1, 0), "b": (1, 0), "a": (-1, 0)}


def test_spread_outranks_any_affinity():
    clusters = [cluster("a", {"zone": "west"}), *(cluster(name, {"zone": "east", "fast": "yes"}) for name in "bc")]
    policy = affinity(preferred=[{"weight": 100, "preference": labelled(fast="yes")}])
    assert picked(scheduled(pick_n(2, spread_over("zone", 5), **policy), clusters)) == ["a", "c"]


def test_a_domain_of_unusable_clusters_holds_the_minimum_at_zero():
    clusters = [*zones(a="east", b="east"), cluster("c", {"zone": "west"}, agentStatus=[])]
    result = scheduled(pick_n(2, spread_over("zone")), clusters)
    assert (picked(result), fulfilled(result)) == (["b"], False)
    assert reasons(result)["a"] == 'violated doNotSchedule topology spread constraint "zone" (max skew 1)'
    assert scores(scheduled(pick_n(2, spread_over("zone", mode="ScheduleAnyway")), clusters))["a"] == (-1000, 0)


def test_a_cluster_without_the_label_leads_while_counts_are_level():
    assert picked(scheduled(pick_n(1, spread_over("zone")), zones(a=None, b="east", c="west"))) == ["a"]


def test_with_spread_only_the_first_cycle_favours_old_bindings():
    old = [binding(name, index=0) for name in "ac"]
    result = scheduled(pick_n(2, spread_over("zone")), zones(a="east", b="east", c="west", d="west"), old)
    assert states(result) == {"a": "Unscheduled", "b": "Scheduled", "c": "Bound"}


def _cycle_by_cycle(clusters, constraints, wanted, held, obsolete):
    """The rule as it is stated, counting and ranking everything anew for each pick."""
    picks = {}
    while len(held) + len(picks) < wanted:
        ranks = []
        for each in clusters:
            effects = [_effect(each, constraint, clusters, {*held, *picks}) for constraint in constraints]
            if each.name not in {*held, *picks} and not each.spec.taints and None not in effects:
                ranks.append((sum(effects), 7 * ("fast" in each.labels), each.name in obsolete, each.name))
        if not ranks:
            break
        *score, _, name = max(ranks)
        picks[name], obsolete = tuple(score), ()
    return picks


def _effect(candidate, constraint, clusters, held):
    key = constraint["topologyKey"]
    if key not in candidate.labels:
        return 0
    counts = {each.labels[key]: 0 for each in clusters if key in each.labels}
    for each in clusters:
        if each.name in held and key in each.labels:
            counts[each.labels[key]] += 1
    own, least, most = counts[candidate.labels[key]], min(counts.values()), max(counts.values())
    alone = own == least and list(counts.values()).count(least) == 1
    change = 1 if least == most else -1 if alone else int(own == most)
    if most - least + change <= constraint["maxSkew"]:
        return -change
    return -1000 if constraint["whenUnsatisfiable"] == "ScheduleAnyway" else None


def test_the_grouped_ranking_picks_what_a_full_ranking_would():
    dice = random.Random(4)
    preferred = affinity(preferred=[{"weight": 7, "preference": labelled(fast="yes")}])
    for _ in range(300):
        clusters = []
        for number in range(dice.randint(2, 12)):
            labels = {"zone": dice.choice("abc"), "rack": dice.choice("wxyz"), "fast": "yes"}
            kept = {key: value for key, value in labels.items() if dice.random() < 0.8}
            clusters.append(cluster(f"c{number}", kept, taints=[{"key": "no"}] * (dice.random() < 0.1)))
        modes = ["DoNotSchedule", "ScheduleAnyway"]
        keys = dice.sample(["zone", "rack"], dice.randint(1, 2))
        constraints = [spread_over(key, dice.randint(1, 2), dice.choice(modes)) for key in keys]
        old = [binding(each.name, index=dice.randint(0, 1)) for each in clusters if dice.random() < 0.3]
        held = {each.spec.target_cluster for each in old if each.spec.scheduling_policy_snapshot_name == "shop-1"}
        wanted = len(held) + dice.randint(1, 8)

        result = scheduled(pick_n(wanted, *constraints, **preferred), clusters, old)

        expected = _cycle_by_cycle(clusters, constraints, wanted, held, {b.spec.target_cluster for b in old} - held)
        assert {name: scores(result)[name] for name in picked(result) if name not in held} == expected
