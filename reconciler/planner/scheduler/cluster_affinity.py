"""The `clusteraffinity` plugin: required terms filter clusters, and preferred terms score them."""

import math
import operator

from reconciler.api.policy import (
    PREFERRED_TERMS,
    REQUIRED_TERMS,
    ClusterTerm,
    Policy,
    PropertyRequirement,
    PropertySorter,
)
from reconciler.api.quantities import parse_quantity
from reconciler.api.selectors import LabelSelector
from reconciler.model.findings import FieldPath, HubFault
from reconciler.planner.scheduler.fleet import Fleet

NO_AFFINITY = "cluster does not match with any of the required cluster affinity terms"
COMPARISONS = {
    "Gt": operator.gt,
    "Ge": operator.ge,
    "Lt": operator.lt,
    "Le": operator.le,
    "Eq": operator.eq,
    "Ne": operator.ne,
}


def required_matches(terms: tuple[ClusterTerm, ...], fleet: Fleet) -> frozenset[str]:
    """The clusters that match a required term.

    A term sees only the clusters that earlier terms left, which decides whether a bad value is ever reached.
    """
    wanted = frozenset() if terms else fleet.names
    for index, term in enumerate(terms):
        if len(wanted) == len(fleet.names):
            break
        path = (*REQUIRED_TERMS, index)
        _check_selector(term.label_selector, path)
        left = fleet.matching(term.label_selector) - wanted
        for position, expression in enumerate(term.property_expressions):
            left = _meeting(expression, left, fleet, (*path, "propertySelector", "matchExpressions", position))
        wanted |= left
    return wanted


def _meeting(expression: PropertyRequirement, names: frozenset[str], fleet: Fleet, path: FieldPath) -> frozenset[str]:
    values, errors = fleet.readings(expression.name)
    if broken := names.intersection(errors):
        raise _unreadable_property(expression.name, errors[min(broken)], (*path, "name"))
    having = names.intersection(values)
    if not having:
        return having
    bound = parse_quantity(expression.values[0]) if len(expression.values) == 1 else None
    compare = COMPARISONS.get(expression.operator)
    if bound is None or compare is None:
        why = f"the test of property {expression.name} needs one of {', '.join(COMPARISONS)} and exactly one quantity"
        raise _invalid_policy(why, path)
    return frozenset([name for name in having if compare(values[name].exact, bound.exact)])


def term_scores(policy: Policy, candidates: frozenset[str], fleet: Fleet) -> list[dict[str, int]]:
    """For each preferred term, the points of the candidates that get any. Raises HubFault."""
    scores = []
    for index, preferred in enumerate(policy.preferences):
        term, path = preferred.preference, (*PREFERRED_TERMS, index, "preference")
        scored = candidates if preferred.weight else frozenset()
        if scored:
            _check_selector(term.label_selector, path)
        scored &= fleet.matching(term.label_selector)
        if sorter := term.property_sorter:
            scores.append(_interpolated(sorter, preferred.weight, scored, fleet, (*path, "propertySorter")))
        else:
            scores.append(dict.fromkeys(scored, preferred.weight))
    return scores


def _interpolated(
    sorter: PropertySorter, weight: int, names: frozenset[str], fleet: Fleet, path: FieldPath
) -> dict[str, int]:
    """Each cluster's share of the weight, as in `interpolateWeightFor`.

    The range spans the whole fleet, so a cluster that is no candidate can stretch it, or break it.
    """
    values, errors = fleet.readings(sorter.name)
    if errors:
        raise _unreadable_property(sorter.name, errors[min(errors)], (*path, "name"))
    readings = {name: values[name].approximate for name in names if name in values}
    if not readings:
        return {}
    least = min(values.values(), key=lambda quantity: quantity.exact).approximate
    most = max(values.values(), key=lambda quantity: quantity.exact).approximate
    if not math.isfinite(most - least) or not all(least <= value <= most for value in readings.values()):
        raise _unreadable_property(sorter.name, "its values do not fit 64-bit floats", (*path, "name"))
    if least == most:
        return {}
    if sorter.sort_order not in ("Ascending", "Descending"):
        raise _invalid_policy(f"sort order {sorter.sort_order!r} is not Ascending or Descending", path)
    shares = {name: (value - least) / (most - least) for name, value in readings.items()}
    ascending = sorter.sort_order == "Ascending"
    return {name: _round((1 - share if ascending else share) * weight) for name, share in shares.items()}


def _round(value: float) -> int:
    """The nearest integer, with halves away from zero as in Go."""
    fraction, whole = math.modf(value)
    return int(whole) + (fraction >= 0.5) - (fraction <= -0.5)


def _unreadable_property(name: str, why: str, path: FieldPath) -> HubFault:
    return HubFault(
        "scheduler-property-unreadable",
        f"property {name} cannot be read: {why}",
        "use another property or a label, or correct what the cluster reports",
        path=path,
    )


def _invalid_policy(why: str, path: FieldPath) -> HubFault:
    return HubFault("scheduler-policy-invalid", why, "correct the placement's policy", path=path)


def _check_selector(selector: LabelSelector | None, path: FieldPath) -> None:
    for inner, why in selector.faults() if selector else ():
        raise _invalid_policy(why, (*path, "labelSelector", *inner))
