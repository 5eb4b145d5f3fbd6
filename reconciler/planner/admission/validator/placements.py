"""Placements. Both kinds have the schema's rules; only a ClusterResourcePlacement goes through the webhook."""

from collections.abc import Iterator

from reconciler.api.placements import Placement, RolloutStrategy
from reconciler.api.versions import HubRules
from reconciler.planner.admission.field_errors import Fault, quoted
from reconciler.planner.admission.schema_patches import lags
from reconciler.planner.admission.validator import resource_selectors
from reconciler.planner.admission.validator.policies import (
    POLICY,
    shared_policy_faults,
    toleration_identity,
    webhook_policy_faults,
)
from reconciler.planner.admission.validator.request import Request, immutable, name_faults

_STRATEGY = ("spec", "strategy")
_REPLACE = "put it back; a placement of another name can differ, but deleting this one empties its clusters"


def placement_faults(request: Request[Placement]) -> Iterator[Fault]:
    old, new = request.old, request.new
    certain = list(_schema_faults(request))
    if old and old is not new:
        certain += _update_faults(request, old)
    yield from certain
    doubts = [fault for fault in _webhook_faults(new, request.rules) if fault not in certain]
    if new.metadata.namespace:
        for fault in doubts:
            message = f"{fault.message}; the hub stores this only because no webhook checks a ResourcePlacement"
            yield Fault("placement-unchecked", fault.path, message, fault.hint)
        return
    if old and old is not new and (stale := next(_webhook_faults(old, request.rules), None)):
        if not old.deleting:
            message = f"the hub refuses every update, since its own copy is invalid: {stale.message}"
            yield Fault("refused-update", ("metadata", "name"), message, "replace the placement, or correct hubVersion")
        return
    yield from doubts
    yield from resource_selectors.kind_faults(request)


def _schema_faults(request: Request[Placement]) -> Iterator[Fault]:
    spec = request.new.spec
    yield from resource_selectors.namespace_faults(request)
    if request.rules.policy_rules_in_schema and request.old is not request.new:
        yield from resource_selectors.name_and_label_faults(spec.resource_selectors)
        if spec.policy:
            yield from shared_policy_faults(spec.policy, empty_counts=True)
    reporting = spec.strategy.report_back_strategy if spec.strategy else None
    if reporting and reporting.get("type") == "Mirror" and "destination" not in reporting:
        path, hint = (*_STRATEGY, "reportBackStrategy", "destination"), "add destination: OriginalResource or WorkAPI"
        yield Fault("refused-strategy", path, "reporting back by Mirror needs a destination", hint)


def _webhook_faults(placement: Placement, rules: HubRules) -> Iterator[Fault]:
    spec = placement.spec
    yield from name_faults(placement.name, 63)
    yield from resource_selectors.name_and_label_faults(spec.resource_selectors)
    yield from resource_selectors.label_faults(spec.resource_selectors)
    if spec.policy:
        yield from shared_policy_faults(spec.policy, empty_counts=False)
        yield from webhook_policy_faults(spec.policy, rules)
    if spec.strategy:
        yield from _strategy_faults(spec.strategy)


def _strategy_faults(strategy: RolloutStrategy) -> Iterator[Fault]:
    if rolling := strategy.rolling_update:
        path = (*_STRATEGY, "rollingUpdate")
        if strategy.type == "External":
            hint = _removal("rollingUpdate")
            yield Fault("refused-strategy", path, "an External strategy cannot have rollingUpdate", hint)
        for field, value in (
            ("maxUnavailable", rolling.max_unavailable),
            ("maxSurge", rolling.max_surge),
            ("unavailablePeriodSeconds", rolling.unavailable_period_seconds),
        ):
            if isinstance(value, int) and value < 0:
                yield Fault("refused-strategy", (*path, field), f"{field} is negative", "use 0 or more")
            elif isinstance(value, str) and not value.endswith("%"):
                message = f"{field} is the text {quoted(value)}, which is no percentage"
                yield Fault("refused-strategy", (*path, field), message, "remove the quotes, or add %")
    applying = strategy.apply_strategy
    if applying and applying.server_side_apply_config and applying.type != "ServerSideApply":
        field = "serverSideApplyConfig"
        message = f"{field} is only for the apply type ServerSideApply"
        yield Fault("refused-strategy", (*_STRATEGY, "applyStrategy", field), message, _removal(field))


def _removal(field: str) -> str:
    return f"remove it; if the hub filled it in, `{field}: null` in a client-side apply or a merge patch removes it"


def _update_faults(request: Request[Placement], old: Placement) -> Iterator[Fault]:
    new, rules = request.new, request.rules
    webhook, has_rules = not new.metadata.namespace, not lags(request.version, rules)
    if has_rules and rules.placement_type_is_final and old.spec.policy and not new.spec.policy:
        yield Fault("refused-update", POLICY, "spec.policy cannot be removed", _REPLACE)
    elif webhook or (old.spec.policy and new.spec.policy):
        yield from immutable((*POLICY, "placementType"), old.policy.type, new.policy.type, _REPLACE)
    if has_rules and rules.external_is_final and old.is_external and new.spec.strategy and not new.is_external:
        yield Fault("refused-update", (*_STRATEGY, "type"), "the strategy cannot change from External", _REPLACE)
    if webhook:
        was, now = old.spec.status_reporting_scope, new.spec.status_reporting_scope
        yield from immutable(("spec", "statusReportingScope"), was, now, _REPLACE)
        kept = set(map(toleration_identity, new.policy.tolerations or ()))
        for each in old.policy.tolerations or ():
            if toleration_identity(each) not in kept:
                message = f"toleration {quoted(each.key or '')} is changed or removed; they can only be added"
                yield Fault("refused-update", (*POLICY, "tolerations"), message, _REPLACE)
