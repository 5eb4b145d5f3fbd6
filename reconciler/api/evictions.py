"""Evictions and disruption budgets, which exist for cluster-scoped placements only."""

from reconciler.api.meta import ConditionsOnly, FleetObject, Wire


class EvictionSpec(Wire, frozen=True):
    placement_name: str
    cluster_name: str


class Eviction(FleetObject, frozen=True):
    CLUSTER_KIND = "ClusterResourcePlacementEviction"

    spec: EvictionSpec
    status: ConditionsOnly = ConditionsOnly()


class BudgetSpec(Wire, frozen=True):
    max_unavailable: int | str | None = None
    min_available: int | str | None = None


class Budget(FleetObject, frozen=True):
    CLUSTER_KIND = "ClusterResourcePlacementDisruptionBudget"

    spec: BudgetSpec
