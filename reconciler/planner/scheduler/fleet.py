"""The member clusters, indexed so that a policy is a few set operations instead of a pass over every cluster."""

from collections.abc import Mapping
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

from reconciler.api.clusters import MemberCluster, Taint
from reconciler.api.names import RESOURCE_PROPERTY_PREFIX
from reconciler.api.policy import Toleration
from reconciler.api.quantities import Quantity, parse_quantity
from reconciler.api.selectors import LabelSelector
from reconciler.api.versions import HubRules
from reconciler.planner.scheduler.eligibility import ineligibility

_USAGE_FIELDS = {"total": "capacity", "allocatable": "allocatable", "available": "available"}


class Readings(NamedTuple):
    """One property across the fleet. A cluster that lacks it is in neither table."""

    values: dict[str, Quantity]
    # For each cluster on which reading it is an error, why.
    errors: dict[str, str]


class Fleet:
    def __init__(self, clusters: Mapping[str, MemberCluster], now: datetime, rules: HubRules):
        self.clusters = dict(sorted(clusters.items()))
        self.now = now
        self.rules = rules
        self._readings: dict[str, Readings] = {}
        self._untolerated: dict[tuple[Toleration, ...], dict[str, str]] = {}

    @cached_property
    def names(self) -> frozenset[str]:
        return frozenset(self.clusters)

    @cached_property
    def staying(self) -> frozenset[str]:
        return frozenset(name for name, cluster in self.clusters.items() if not cluster.deleting)

    @cached_property
    def ineligible(self) -> dict[str, str]:
        return {name: why for name, cluster in self.clusters.items() if (why := ineligibility(cluster, self.now))}

    @cached_property
    def _by_label(self) -> dict[str, dict[str, set[str]]]:
        index: dict[str, dict[str, set[str]]] = {}
        for name, cluster in self.clusters.items():
            for key, value in cluster.labels.items():
                index.setdefault(key, {}).setdefault(value, set()).add(name)
        return index

    def domains(self, key: str) -> dict[str, set[str]]:
        """The clusters that have each value of a label."""
        return self._by_label.get(key, {})

    def matching(self, selector: LabelSelector | None) -> frozenset[str]:
        """The clusters that a selector matches: all, if it is absent."""
        found = self.names
        if selector is None:
            return found
        for key, value in (selector.match_labels or {}).items():
            found = found.intersection(self.domains(key).get(value, ()))
        for expression in selector.match_expressions or ():
            domains = self.domains(expression.key)
            having = set[str]().union(*(domains.get(value, ()) for value in expression.values or domains))
            found = found & having if expression.operator in ("In", "Exists") else found - having
        return found

    def readings(self, property_name: str) -> Readings:
        if property_name not in self._readings:
            self._readings[property_name] = self._read(property_name)
        return self._readings[property_name]

    def _read(self, property_name: str) -> Readings:
        texts: dict[str, str | int]
        if property_name.startswith(RESOURCE_PROPERTY_PREFIX):
            amount, _, resource = property_name.removeprefix(RESOURCE_PROPERTY_PREFIX).partition("-")
            if amount not in _USAGE_FIELDS or not resource or "-" in resource:
                why = "the scheduler reads only total-, allocatable- or available- and a resource without a dash"
                return Readings({}, dict.fromkeys(self.clusters, why))
            field = _USAGE_FIELDS[amount]
            tables = ((name, getattr(cluster.status.resource_usage, field)) for name, cluster in self.clusters.items())
            texts = {name: table[resource] for name, table in tables if resource in table}
        else:
            found = ((name, cluster.status.properties.get(property_name)) for name, cluster in self.clusters.items())
            texts = {name: reported.value for name, reported in found if reported}
        readings = Readings({}, {})
        for name, text in texts.items():
            if quantity := parse_quantity(str(text)):
                readings.values[name] = quantity
            else:
                readings.errors[name] = f"cluster {name} reports {text!r}, which is no quantity"
        return readings

    def untolerated(self, tolerations: tuple[Toleration, ...]) -> dict[str, str]:
        """The clusters that a taint keeps out, each with the hub's reason."""
        if tolerations not in self._untolerated:
            refused = self._untolerated[tolerations] = {}
            for name, cluster in self.clusters.items():
                for taint in cluster.spec.taints or ():
                    if not any(_tolerates(toleration, taint) for toleration in tolerations):
                        shown = f"Key:{taint.key} Value:{taint.value or ''} Effect:{taint.effect}"
                        refused.setdefault(name, f"taint &{{{shown}}} cannot be tolerated")
        return self._untolerated[tolerations]

    @cached_property
    def _collected_namespaces(self) -> dict[str, dict[str, str] | None]:
        return {
            name: cluster.status.namespaces
            for name, cluster in self.clusters.items()
            if any(condition.type == "NamespaceCollectionSucceeded" for condition in cluster.status.conditions)
        }

    def lacking_namespace(self, namespace: str) -> dict[str, str]:
        """The clusters that a placement in this namespace cannot use, each with the hub's reason."""
        if not namespace or not self.rules.namespace_affinity:
            return {}
        return {
            name: "target namespace does not exist on cluster"
            if present is not None
            else "cluster has no namespace information available"
            for name, present in self._collected_namespaces.items()
            if namespace not in (present or ())
        }


def _tolerates(toleration: Toleration, taint: Taint) -> bool:
    if toleration.effect and toleration.effect != taint.effect:
        return False
    if toleration.operator == "Exists":
        return not toleration.key or toleration.key == taint.key
    same = (toleration.key, toleration.value or "") == (taint.key, taint.value or "")
    return same and toleration.operator in (None, "Equal")
