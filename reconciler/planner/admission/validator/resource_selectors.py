"""A placement's resource selectors."""

from collections.abc import Iterator

from reconciler.api.names import CLUSTER_ENVELOPE
from reconciler.api.placements import WITH_SELECTORS, Placement, ResourceSelector
from reconciler.api.scopes import is_listed
from reconciler.model.settings import Settings
from reconciler.planner.admission.field_errors import Fault, quoted
from reconciler.planner.admission.kinds import FLEET_GROUPS, unserved
from reconciler.planner.admission.schema_patches import has_namespace_with_selectors
from reconciler.planner.admission.validator.request import Request, selector_faults

SELECTORS = ("spec", "resourceSelectors")
# The cluster-scoped kinds of KubeFleet's own that the hub can place.
_PLACEABLE = (CLUSTER_ENVELOPE, "AppliedWork")


def _opens_namespace(selector: ResourceSelector) -> bool:
    return selector.selection_scope == WITH_SELECTORS and selector.is_namespace


def name_and_label_faults(selectors: tuple[ResourceSelector, ...]) -> Iterator[Fault]:
    for index, selector in enumerate(selectors):
        if selector.name and selector.label_selector is not None:
            message, hint = "a selector cannot have both name and labelSelector", "keep one, or write two selectors"
            yield Fault("refused-selector", (*SELECTORS, index, "labelSelector"), message, hint)


def namespace_faults(request: Request[Placement]) -> Iterator[Fault]:
    spec = request.new.spec
    selectors = spec.resource_selectors
    if request.new.reports_into_namespace and not request.new.metadata.namespace:
        namespaces = sum(selector.kind == "Namespace" for selector in selectors)
        if namespaces != 1:
            message = f"NamespaceAccessible needs exactly one Namespace selector, not {namespaces}"
            hint = "select one namespace, or remove statusReportingScope"
            yield Fault("refused-selector", ("spec", "statusReportingScope"), message, hint)
    for index, selector in enumerate(selectors):
        if _opens_namespace(selector) and has_namespace_with_selectors(request.version, request.rules):
            path = (*SELECTORS, index, "selectionScope")
            if not selector.name or selector.label_selector is not None:
                hint = "give the namespace's name, and no labelSelector"
                yield Fault("refused-selector", path, f"{WITH_SELECTORS} must select by name", hint)
            if sum(each.is_namespace for each in selectors) > 1:
                hint = "move the other namespaces to a placement of their own"
                yield Fault("refused-selector", path, f"{WITH_SELECTORS} allows no second Namespace selector", hint)


def label_faults(selectors: tuple[ResourceSelector, ...]) -> Iterator[Fault]:
    for index, selector in enumerate(selectors):
        if selector.label_selector:
            yield from selector_faults(selector.label_selector, (*SELECTORS, index))


def kind_faults(request: Request[Placement]) -> Iterator[Fault]:
    """The webhook asks the hub about each kind. Only a ClusterResourcePlacement goes through it."""
    selectors = request.new.spec.resource_selectors
    # What the hub accepted before, it serves, whatever our table says.
    proven = (
        {(each.group, each.version, each.kind) for each in request.old.spec.resource_selectors} if request.old else ()
    )
    for index, each in enumerate(selectors):
        if each.is_namespace:
            continue
        path, kind = (*SELECTORS, index, "kind"), quoted(each.kind)
        namespaced = request.scopes.is_namespaced(each.group, each.kind)
        is_proven = (each.group, each.version, each.kind) in proven
        if not is_proven and (why := unserved(each.group, each.version, each.kind, request.scopes, request.rules)):
            message = f"the hub has no kind {kind} in group {quoted(each.group)}, version {quoted(each.version)}"
            hint = 'did you mean group: "{}", version: {}, kind: {}?'.format(*why.meant) if why.meant else why.hint
            yield Fault("refused-selector", path, message, hint)
        elif namespaced is None and not is_proven:
            message = f"cannot tell whether the hub has kind {kind} of {quoted(each.group)}, or with which scope"
            yield Fault("kind-unknown", path, message, "keep its CustomResourceDefinition in git")
        elif any(map(_opens_namespace, selectors)):
            continue
        elif namespaced:
            hint = "select its Namespace instead, or use a ResourcePlacement"
            yield Fault("refused-selector", path, f"{each.kind} is namespaced, and this placement is not", hint)
        elif not is_proven and not _is_watched(each, request.settings):
            yield Fault(
                "refused-selector", path, f"the hub does not place objects of kind {kind}", "remove the selector"
            )


def _is_watched(selector: ResourceSelector, settings: Settings) -> bool:
    """The webhook learns a kind's scope from the hub's watches, so it refuses a kind that has none."""
    group, version, kind = selector.group, selector.version, selector.kind
    if settings.allowed_propagating_apis:
        return is_listed(group, version, kind, settings.allowed_propagating_apis)
    if group in FLEET_GROUPS and kind not in _PLACEABLE:
        return False
    if not group and kind in ("Node", "ComponentStatus"):
        return False
    return not is_listed(group, version, kind, settings.skipped_propagating_apis)
