"""Placements. Both kinds have the schema's rules; only a ClusterResourcePlacement goes through the webhook."""

from collections.abc import Iterator

from reconciler.api.placements import Placement, RolloutStrategy
from reconciler.api.versions import HubRules
from reconciler.planner.admission.field_errors import FieldError, quoted
from reconciler.planner.admission.schema_patches import lags
from reconciler.planner.admission.validator import resource_selectors
from reconciler.planner.admission.validator.policies import (
    POLICY,
    toleration_identity,
    validate_placement_policy,
    validate_policy_fields,
)
from reconciler.planner.admission.validator.request import AdmissionRequest, immutable, validate_name_length

_STRATEGY = ("spec", "strategy")
_REPLACE = "put it back; a placement of another name can differ, but deleting this one empties its clusters"


def validate_placement(request: AdmissionRequest[Placement]) -> Iterator[FieldError]:
    old, new = request.old, request.new
    cel_errors = list(_validate_cel(request))
    if old and old is not new:
        cel_errors += _validate_update(request, old)
    yield from cel_errors
    webhook_errors = [error for error in _validate_by_webhook(new, request.rules) if error not in cel_errors]
    if new.metadata.namespace:
        for error in webhook_errors:
            message = f"{error.message}; the hub stores this only because no webhook checks a ResourcePlacement"
            yield FieldError("placement-unchecked", error.path, message, error.hint)
        return
    if old and old is not new and (stale := next(_validate_by_webhook(old, request.rules), None)):
        if not old.deleting:
            message = f"the hub refuses every update, since its own copy is invalid: {stale.message}"
            hint = "replace the placement, or correct hubVersion"
            yield FieldError("refused-update", ("metadata", "name"), message, hint)
        return
    yield from webhook_errors
    yield from resource_selectors.validate_kinds(request)


def _validate_cel(request: AdmissionRequest[Placement]) -> Iterator[FieldError]:
    spec = request.new.spec
    yield from resource_selectors.validate_namespaces(request)
    if request.rules.policy_rules_in_schema and request.old is not request.new:
        yield from resource_selectors.validate_name_or_labels(spec.resource_selectors)
        if spec.policy:
            yield from validate_policy_fields(spec.policy, empty_counts=True)
    reporting = spec.strategy.report_back_strategy if spec.strategy else None
    if reporting and reporting.get("type") == "Mirror" and "destination" not in reporting:
        path, hint = (*_STRATEGY, "reportBackStrategy", "destination"), "add destination: OriginalResource or WorkAPI"
        yield FieldError("refused-strategy", path, "reporting back by Mirror needs a destination", hint)


def _validate_by_webhook(placement: Placement, rules: HubRules) -> Iterator[FieldError]:
    spec = placement.spec
    yield from validate_name_length(placement.name, 63)
    yield from resource_selectors.validate_name_or_labels(spec.resource_selectors)
    yield from resource_selectors.validate_labels(spec.resource_selectors)
    if spec.policy:
        yield from validate_policy_fields(spec.policy, empty_counts=False)
        yield from validate_placement_policy(spec.policy, rules)
    if spec.strategy:
        yield from _validate_rollout_strategy(spec.strategy)


def _validate_rollout_strategy(strategy: RolloutStrategy) -> Iterator[FieldError]:
    if rolling := strategy.rolling_update:
        path = (*_STRATEGY, "rollingUpdate")
        if strategy.type == "External":
            hint = _removal("rollingUpdate")
            yield FieldError("refused-strategy", path, "an External strategy cannot have rollingUpdate", hint)
        for field, value in (
            ("maxUnavailable", rolling.max_unavailable),
            ("maxSurge", rolling.max_surge),
            ("unavailablePeriodSeconds", rolling.unavailable_period_seconds),
        ):
            if isinstance(value, int) and value < 0:
                yield FieldError("refused-strategy", (*path, field), f"{field} is negative", "use 0 or more")
            elif isinstance(value, str) and not value.endswith("%"):
                message = f"{field} is the text {quoted(value)}, which is no percentage"
                yield FieldError("refused-strategy", (*path, field), message, "remove the quotes, or add %")
    applying = strategy.apply_strategy
    if applying and applying.server_side_apply_config and applying.type != "ServerSideApply":
        field = "serverSideApplyConfig"
        message = f"{field} is only for the apply type ServerSideApply"
        yield FieldError("refused-strategy", (*_STRATEGY, "applyStrategy", field), message, _removal(field))


def _removal(field: str) -> str:
    return f"remove it; if the hub filled it in, `{field}: null` in a client-side apply or a merge patch removes it"


def _validate_update(request: AdmissionRequest[Placement], old: Placement) -> Iterator[FieldError]:
    new, rules = request.new, request.rules
    webhook, has_rules = not new.metadata.namespace, not lags(request.version, rules)
    if has_rules and rules.placement_type_is_final and old.spec.policy and not new.spec.policy:
        yield FieldError("refused-update", POLICY, "spec.policy cannot be removed", _REPLACE)
    elif webhook or (old.spec.policy and new.spec.policy):
        yield from immutable((*POLICY, "placementType"), old.policy.type, new.policy.type, _REPLACE)
    if has_rules and rules.external_is_final and old.is_external and new.spec.strategy and not new.is_external:
        yield FieldError("refused-update", (*_STRATEGY, "type"), "the strategy cannot change from External", _REPLACE)
    if webhook:
        was, now = old.spec.status_reporting_scope, new.spec.status_reporting_scope
        yield from immutable(("spec", "statusReportingScope"), was, now, _REPLACE)
        kept = set(map(toleration_identity, new.policy.tolerations or ()))
        for toleration in old.policy.tolerations or ():
            if toleration_identity(toleration) not in kept:
                message = f"toleration {quoted(toleration.key or '')} is changed or removed; they can only be added"
                yield FieldError("refused-update", (*POLICY, "tolerations"), message, _REPLACE)
