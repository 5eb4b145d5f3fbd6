"""The affinity score: what each preferred term gives a cluster."""

import math

from reconciler.api.policy import Policy, PropertySorter
from reconciler.model.findings import FieldPath
from reconciler.planner.scheduler import faults
from reconciler.planner.scheduler.fleet import Fleet

_TERMS = (*faults.CLUSTER_AFFINITY, "preferredDuringSchedulingIgnoredDuringExecution")


def term_scores(policy: Policy, candidates: frozenset[str], fleet: Fleet) -> list[dict[str, int]]:
    """For each preferred term, the points of the candidates that get any. Raises HubFault."""
    scores = []
    for index, preferred in enumerate(policy.preferences):
        term, path = preferred.preference, (*_TERMS, index, "preference")
        scored = candidates if preferred.weight else frozenset()
        if scored:
            faults.check_selector(term.label_selector, path)
        scored &= fleet.matching(term.label_selector)
        if term.property_sorter is None:
            scores.append(dict.fromkeys(scored, preferred.weight))
        else:
            scores.append(_sorted(term.property_sorter, preferred.weight, scored, fleet, (*path, "propertySorter")))
    return scores


def _sorted(
    sorter: PropertySorter, weight: int, names: frozenset[str], fleet: Fleet, path: FieldPath
) -> dict[str, int]:
    """The range spans the whole fleet, so a cluster that is no candidate can stretch it, or break it."""
    values, errors = fleet.readings(sorter.name)
    if errors:
        raise faults.unreadable_property(sorter.name, errors[min(errors)], (*path, "name"))
    readings = {name: values[name].approximate for name in names if name in values}
    if not readings:
        return {}
    least = min(values.values(), key=lambda quantity: quantity.exact).approximate
    most = max(values.values(), key=lambda quantity: quantity.exact).approximate
    if not math.isfinite(most - least) or not all(least <= value <= most for value in readings.values()):
        raise faults.unreadable_property(sorter.name, "its values do not fit 64-bit floats", (*path, "name"))
    if least == most:
        return {}
    if sorter.sort_order not in ("Ascending", "Descending"):
        raise faults.invalid_policy(f"sort order {sorter.sort_order!r} is not Ascending or Descending", path)
    shares = {name: (value - least) / (most - least) for name, value in readings.items()}
    ascending = sorter.sort_order == "Ascending"
    return {name: _round((1 - share if ascending else share) * weight) for name, share in shares.items()}


def _round(value: float) -> int:
    """Halves go away from zero, as in Go."""
    fraction, whole = math.modf(value)
    return int(whole) + (fraction >= 0.5) - (fraction <= -0.5)
