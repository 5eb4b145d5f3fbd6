"""Placements, with their evictions and disruption budgets. webhooks.py sets those beside their placement.

Both kinds of placement have the schema's rules; only a ClusterResourcePlacement goes through the webhook.
"""

from collections.abc import Iterator

from reconciler.api.evictions import Budget, Eviction
from reconciler.api.names import CLUSTER_ENVELOPE
from reconciler.api.placements import WITH_SELECTORS, Placement, ResourceSelector, RolloutStrategy
from reconciler.api.scopes import is_listed
from reconciler.api.versions import HubRules
from reconciler.model.settings import Settings
from reconciler.planner.admission.field_errors import FieldError, quoted
from reconciler.planner.admission.kinds import FLEET_GROUPS, unserved
from reconciler.planner.admission.schema_patches import has_namespace_with_selectors, lags
from reconciler.planner.admission.validator.policies import (
    POLICY,
    toleration_identity,
    validate_placement_policy,
    validate_policy_fields,
)
from reconciler.planner.admission.validator.request import (
    AdmissionRequest,
    immutable,
    validate_label_selector,
    validate_name_length,
)

SELECTORS = ("spec", "resourceSelectors")
# The cluster-scoped kinds of KubeFleet's own that the hub can place.
_PLACEABLE = (CLUSTER_ENVELOPE, "AppliedWork")
_STRATEGY = ("spec", "strategy")
_REPLACE = "put it back; a placement of another name can differ, but deleting this one empties its clusters"


def _opens_namespace(selector: ResourceSelector) -> bool:
    return selector.selection_scope == WITH_SELECTORS and selector.is_namespace


def validate_name_or_labels(selectors: tuple[ResourceSelector, ...]) -> Iterator[FieldError]:
    for index, selector in enumerate(selectors):
        if selector.name and selector.label_selector is not None:
            message, hint = "a selector cannot have both name and labelSelector", "keep one, or write two selectors"
            yield FieldError("refused-selector", (*SELECTORS, index, "labelSelector"), message, hint)


def validate_namespaces(request: AdmissionRequest[Placement]) -> Iterator[FieldError]:
    spec = request.new.spec
    selectors = spec.resource_selectors
    if request.new.reports_into_namespace and not request.new.metadata.namespace:
        namespaces = sum(selector.kind == "Namespace" for selector in selectors)
        if namespaces != 1:
            message = f"NamespaceAccessible needs exactly one Namespace selector, not {namespaces}"
            hint = "select one namespace, or remove statusReportingScope"
            yield FieldError("refused-selector", ("spec", "statusReportingScope"), message, hint)
    for index, selector in enumerate(selectors):
        if _opens_namespace(selector) and has_namespace_with_selectors(request.version, request.rules):
            path = (*SELECTORS, index, "selectionScope")
            if not selector.name or selector.label_selector is not None:
                hint = "give the namespace's name, and no labelSelector"
                yield FieldError("refused-selector", path, f"{WITH_SELECTORS} must select by name", hint)
            if sum(selector.is_namespace for selector in selectors) > 1:
                hint = "move the other namespaces to a placement of their own"
                message = f"{WITH_SELECTORS} allows no second Namespace selector"
                yield FieldError("refused-selector", path, message, hint)


def validate_labels(selectors: tuple[ResourceSelector, ...]) -> Iterator[FieldError]:
    for index, selector in enumerate(selectors):
        if selector.label_selector:
            yield from validate_label_selector(selector.label_selector, (*SELECTORS, index))


def validate_kinds(request: AdmissionRequest[Placement]) -> Iterator[FieldError]:
    """The errors for kinds that the hub lacks or cannot place. Only a ClusterResourcePlacement's webhook asks."""
    selectors = request.new.spec.resource_selectors
    # What the hub accepted before, it serves, whatever our table says.
    accepted = request.old.spec.resource_selectors if request.old else ()
    proven = {(selector.group, selector.version, selector.kind) for selector in accepted}
    for index, selector in enumerate(selectors):
        if selector.is_namespace:
            continue
        group, version = selector.group, selector.version
        path, kind = (*SELECTORS, index, "kind"), quoted(selector.kind)
        namespaced = request.scopes.is_namespaced(group, selector.kind)
        is_proven = (group, version, selector.kind) in proven
        if not is_proven and (why := unserved(group, version, selector.kind, request.scopes, request.rules)):
            message = f"the hub has no kind {kind} in group {quoted(group)}, version {quoted(version)}"
            hint = 'did you mean group: "{}", version: {}, kind: {}?'.format(*why.meant) if why.meant else why.hint
            yield FieldError("refused-selector", path, message, hint)
        elif namespaced is None and not is_proven:
            message = f"cannot tell whether the hub has kind {kind} of {quoted(group)}, or with which scope"
            yield FieldError("kind-unknown", path, message, "keep its CustomResourceDefinition in git")
        elif any(map(_opens_namespace, selectors)):
            continue
        elif namespaced:
            hint = "select its Namespace instead, or use a ResourcePlacement"
            message = f"{selector.kind} is namespaced, and this placement is not"
            yield FieldError("refused-selector", path, message, hint)
        elif not is_proven and not _is_watched(selector, request.settings):
            hint = "remove the selector"
            yield FieldError("refused-selector", path, f"the hub does not place objects of kind {kind}", hint)


def _is_watched(selector: ResourceSelector, settings: Settings) -> bool:
    """Whether the hub watches the kind. The webhook learns a scope from the watches, so it refuses any other."""
    group, version, kind = selector.group, selector.version, selector.kind
    if settings.allowed_propagating_apis:
        return is_listed(group, version, kind, settings.allowed_propagating_apis)
    if group in FLEET_GROUPS and kind not in _PLACEABLE:
        return False
    if not group and kind in ("Node", "ComponentStatus"):
        return False
    return not is_listed(group, version, kind, settings.skipped_propagating_apis)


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
    yield from validate_kinds(request)


def _validate_cel(request: AdmissionRequest[Placement]) -> Iterator[FieldError]:
    spec = request.new.spec
    yield from validate_namespaces(request)
    if request.rules.policy_rules_in_schema and request.old is not request.new:
        yield from validate_name_or_labels(spec.resource_selectors)
        if spec.policy:
            yield from validate_policy_fields(spec.policy, empty_counts=True)
    reporting = spec.strategy.report_back_strategy if spec.strategy else None
    if reporting and reporting.get("type") == "Mirror" and "destination" not in reporting:
        path, hint = (*_STRATEGY, "reportBackStrategy", "destination"), "add destination: OriginalResource or WorkAPI"
        yield FieldError("refused-strategy", path, "reporting back by Mirror needs a destination", hint)


def _validate_by_webhook(placement: Placement, rules: HubRules) -> Iterator[FieldError]:
    spec = placement.spec
    yield from validate_name_length(placement.name, 63)
    yield from validate_name_or_labels(spec.resource_selectors)
    yield from validate_labels(spec.resource_selectors)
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


def validate_eviction(request: AdmissionRequest[Eviction]) -> Iterator[FieldError]:
    if request.old:
        old, new, hint = request.old.spec, request.new.spec, "an eviction happens once; add one with a new name"
        yield from immutable(("spec", "placementName"), old.placement_name, new.placement_name, hint)
        yield from immutable(("spec", "clusterName"), old.cluster_name, new.cluster_name, hint)


def validate_budget(request: AdmissionRequest[Budget]) -> Iterator[FieldError]:
    if request.new.spec.max_unavailable is not None and request.new.spec.min_available is not None:
        message = "it has both maxUnavailable and minAvailable"
        yield FieldError("refused-budget", ("spec", "maxUnavailable"), message, "keep one of the two")
