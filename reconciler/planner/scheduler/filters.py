"""The filters that do not depend on bindings: affinity, eligibility, namespace and taints, in that order."""

import operator

from reconciler.api.policy import ClusterTerm, Policy, PropertyRequirement
from reconciler.api.quantities import parse_quantity
from reconciler.model.findings import FieldPath
from reconciler.planner.scheduler import faults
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
_TERMS = (*faults.CLUSTER_AFFINITY, "requiredDuringSchedulingIgnoredDuringExecution", "clusterSelectorTerms")


class Screening:
    """Which clusters pass, and why the others do not. Raises HubFault where the hub's filter would err."""

    def __init__(self, policy: Policy, namespace: str, fleet: Fleet):
        self._wanted = _wanted(policy.required_terms, fleet)
        self._refusals = (fleet.ineligible, fleet.lacking(namespace), fleet.untolerated(policy.tolerations or ()))
        self.passed = self._wanted.difference(*self._refusals)

    def refusal(self, cluster: str) -> str | None:
        if cluster not in self._wanted:
            return NO_AFFINITY
        return next((reasons[cluster] for reasons in self._refusals if cluster in reasons), None)


def _wanted(terms: tuple[ClusterTerm, ...], fleet: Fleet) -> frozenset[str]:
    """A term sees only the clusters that earlier terms left, which decides whether a bad value is ever reached."""
    wanted = frozenset() if terms else fleet.names
    for index, term in enumerate(terms):
        if len(wanted) == len(fleet.names):
            break
        faults.check_selector(term.label_selector, (*_TERMS, index))
        left = fleet.matching(term.label_selector) - wanted
        for position, expression in enumerate(term.property_expressions):
            left = _meeting(expression, left, fleet, (*_TERMS, index, "propertySelector", "matchExpressions", position))
        wanted |= left
    return wanted


def _meeting(expression: PropertyRequirement, names: frozenset[str], fleet: Fleet, path: FieldPath) -> frozenset[str]:
    values, errors = fleet.readings(expression.name)
    if broken := names.intersection(errors):
        raise faults.unreadable_property(expression.name, errors[min(broken)], (*path, "name"))
    having = names.intersection(values)
    if not having:
        return having
    bound = parse_quantity(expression.values[0]) if len(expression.values) == 1 else None
    compare = COMPARISONS.get(expression.operator)
    if bound is None or compare is None:
        why = f"the test of property {expression.name} needs one of {', '.join(COMPARISONS)} and exactly one quantity"
        raise faults.invalid_policy(why, path)
    return frozenset([name for name in having if compare(values[name].exact, bound.exact)])
