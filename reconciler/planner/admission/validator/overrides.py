"""One override by itself. No message quotes a patch's value, which may be a Secret's."""

from collections.abc import Iterator

from reconciler.api.overrides import Override, OverrideRule, PlacementName
from reconciler.api.placements import WITH_RESOURCES, ResourceSelector
from reconciler.api.secrets import mask_pointer
from reconciler.model.findings import FieldPath
from reconciler.planner.admission.field_errors import Fault, quoted, repeats
from reconciler.planner.admission.kinds import ALPHA
from reconciler.planner.admission.schema_patches import lags
from reconciler.planner.admission.validator.request import Request, selector_faults

Target = tuple[str, str, str, str, str]


def selectors_path(override: Override) -> FieldPath:
    return "spec", "resourceSelectors" if override.metadata.namespace else "clusterResourceSelectors"


def target(selector: ResourceSelector) -> Target:
    """What the hub compares. That includes selectionScope, although an override makes no use of it."""
    scope = selector.selection_scope or WITH_RESOURCES
    return selector.group, selector.version, selector.kind, selector.name or "", scope


def override_faults(request: Request[Override]) -> Iterator[Fault]:
    yield from _placement_faults(request)
    yield from _selector_faults(request.new)
    policy = request.new.spec.policy
    for index, rule in enumerate(policy.override_rules if policy else ()):
        path = ("spec", "policy", "overrideRules", index)
        yield from _term_faults(rule, path)
        yield from _patch_faults(rule, path)


def _placement_faults(request: Request[Override]) -> Iterator[Fault]:
    placement, path = request.new.spec.placement, ("spec", "placement")
    cluster_scoped = not request.new.metadata.namespace
    if cluster_scoped and placement and placement.scope == "Namespaced" and not lags(request.version, request.rules):
        message = "a ClusterResourceOverride cannot belong to a namespaced placement"
        yield Fault("refused-override", (*path, "scope"), message, "remove scope, or use a ResourceOverride")
    if request.old and request.version != ALPHA:
        was, now = _describe(request.old.spec.placement), _describe(placement)
        if was != now:
            message = f"spec.placement cannot change: the hub has {was}, git has {now}"
            # Under its old name it would get its old snapshot's name, for which the hub rewrites no Work.
            hint = "delete the override; in a later change add it under another name"
            yield Fault("refused-update", path, message, hint)


def _describe(placement: PlacementName | None) -> str:
    return f"{placement.name!r} ({placement.scope or 'Cluster'})" if placement else "none"


def _selector_faults(override: Override) -> Iterator[Fault]:
    selectors, path = override.spec.selectors, selectors_path(override)
    for index, selector in enumerate(() if override.metadata.namespace else selectors):
        if selector.label_selector is not None:
            message, hint = "an override cannot select by label", "list the objects by name"
            yield Fault("refused-selector", (*path, index, "labelSelector"), message, hint)
        elif not selector.name:
            message = f"the selector of kind {quoted(selector.kind)} has no name"
            yield Fault("refused-selector", (*path, index, "name"), message, "name the object to override")
    for index, _ in repeats(map(target, selectors)) if len(selectors) > 1 else ():
        if selectors[index].name or override.metadata.namespace:
            message = f"{selectors[index].kind} {quoted(selectors[index].name or '')} is selected twice"
            yield Fault("refused-selector", (*path, index), message, "remove one")


def _term_faults(rule: OverrideRule, parent: FieldPath) -> Iterator[Fault]:
    for index, term in enumerate((rule.cluster_selector.cluster_selector_terms or ()) if rule.cluster_selector else ()):
        path = (*parent, "clusterSelector", "clusterSelectorTerms", index)
        if term.property_selector or term.property_sorter:
            field = "propertySelector" if term.property_selector else "propertySorter"
            hint = "select the clusters with a labelSelector"
            yield Fault("refused-selector", (*path, field), f"an override cannot use a {field}", hint)
        elif term.label_selector is None:
            hint = "add one; for every cluster, write clusterSelectorTerms: []"
            yield Fault("refused-selector", (*path, "labelSelector"), "the term has no labelSelector", hint)
        yield from selector_faults(term.label_selector, path)


def _patch_faults(rule: OverrideRule, parent: FieldPath) -> Iterator[Fault]:
    patches, path = rule.json_patch_overrides or (), (*parent, "jsonPatchOverrides")
    if rule.override_type == "Delete" and patches:
        yield Fault("refused-patch", path, "a Delete rule cannot have patches", "remove them, or overrideType")
    elif rule.override_type == "JSONPatch" and not patches:
        hint = "add jsonPatchOverrides, or set overrideType: Delete"
        yield Fault("refused-patch", path, "the rule has no patches", hint)
    for index, patch in enumerate(patches):
        if patch.op == "remove" and patch.value is not None:
            yield Fault("refused-patch", (*path, index, "value"), "op remove takes no value", "remove the value")
        if fault := _path_fault(patch.path):
            # With a quote out of place, the path runs on into the value.
            shown = mask_pointer(patch.path.partition(" ")[0])
            yield Fault("refused-patch", (*path, index, "path"), f"path {quoted(shown)} {fault[0]}", fault[1])


def _path_fault(path: str) -> tuple[str, str] | None:
    if not path.startswith("/"):
        return "does not start with '/'", "write a JSON pointer, such as /spec/replicas"
    first, *rest = segments = path[1:].split("/")
    if first in ("kind", "apiVersion", "status"):
        return f"changes {first}, which no override may", "remove the patch"
    if first == "metadata" and rest[:1] not in (["labels"], ["annotations"]):
        return "changes metadata", "only /metadata/labels and /metadata/annotations can be patched"
    if not all(map(str.strip, segments)):
        return "has an empty segment", "remove the extra '/'; inside a key, write '/' as ~1"
    return None
