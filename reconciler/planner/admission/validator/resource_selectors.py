"""A placement's resource selectors."""

from collections.abc import Iterator

from reconciler.api.names import CLUSTER_ENVELOPE
from reconciler.api.placements import WITH_SELECTORS, Placement, ResourceSelector
from reconciler.api.scopes import is_listed
from reconciler.model.settings import Settings
from reconciler.planner.admission.field_errors import FieldError, quoted
from reconciler.planner.admission.kinds import FLEET_GROUPS, unserved
from reconciler.planner.admission.schema_patches import has_namespace_with_selectors
from reconciler.planner.admission.validator.request import AdmissionRequest, validate_label_selector

SELECTORS = ("spec", "resourceSelectors")
# The cluster-scoped kinds of KubeFleet's own that the hub can place.
_PLACEABLE = (CLUSTER_ENVELOPE, "AppliedWork")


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
