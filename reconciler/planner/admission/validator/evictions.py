"""Evictions and disruption budgets by themselves. webhooks.py sets them beside their placement."""

from collections.abc import Iterator

from reconciler.api.evictions import Budget, Eviction
from reconciler.planner.admission.field_errors import FieldError
from reconciler.planner.admission.validator.request import AdmissionRequest, immutable


def validate_eviction(request: AdmissionRequest[Eviction]) -> Iterator[FieldError]:
    if request.old:
        old, new, hint = request.old.spec, request.new.spec, "an eviction happens once; add one with a new name"
        yield from immutable(("spec", "placementName"), old.placement_name, new.placement_name, hint)
        yield from immutable(("spec", "clusterName"), old.cluster_name, new.cluster_name, hint)


def validate_budget(request: AdmissionRequest[Budget]) -> Iterator[FieldError]:
    if request.new.spec.max_unavailable is not None and request.new.spec.min_available is not None:
        message = "it has both maxUnavailable and minAvailable"
        yield FieldError("refused-budget", ("spec", "maxUnavailable"), message, "keep one of the two")
