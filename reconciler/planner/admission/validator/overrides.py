"""One override by itself. No message quotes a patch's value, which may be a Secret's."""

from collections.abc import Iterator

from reconciler.api.overrides import Override, OverrideRule, PlacementName
from reconciler.api.placements import WITH_RESOURCES, ResourceSelector
from reconciler.api.secrets.pointers import mask_pointer
from reconciler.model.findings import FieldPath
from reconciler.planner.admission.field_errors import FieldError, quoted, repeats
from reconciler.planner.admission.kinds import ALPHA
from reconciler.planner.admission.schema_patches import lags
from reconciler.planner.admission.validator.request import AdmissionRequest, validate_label_selector

SelectorKey = tuple[str, str, str, str, str]


def selectors_path(override: Override) -> FieldPath:
    return "spec", "resourceSelectors" if override.metadata.namespace else "clusterResourceSelectors"


def selector_key(selector: ResourceSelector) -> SelectorKey:
    """What the hub compares of two selectors. That includes selectionScope, of which an override makes no use."""
    scope = selector.selection_scope or WITH_RESOURCES
    return selector.group, selector.version, selector.kind, selector.name or "", scope


def validate_override(request: AdmissionRequest[Override]) -> Iterator[FieldError]:
    yield from _validate_placement_ref(request)
    yield from _validate_selectors(request.new)
    policy = request.new.spec.policy
    for index, rule in enumerate(policy.override_rules if policy else ()):
        path = ("spec", "policy", "overrideRules", index)
        yield from _validate_cluster_terms(rule, path)
        yield from _validate_json_patches(rule, path)


def _validate_placement_ref(request: AdmissionRequest[Override]) -> Iterator[FieldError]:
    placement, path = request.new.spec.placement, ("spec", "placement")
    cluster_scoped = not request.new.metadata.namespace
    if cluster_scoped and placement and placement.scope == "Namespaced" and not lags(request.version, request.rules):
        message = "a ClusterResourceOverride cannot belong to a namespaced placement"
        yield FieldError("refused-override", (*path, "scope"), message, "remove scope, or use a ResourceOverride")
    if request.old and request.version != ALPHA:
        was, now = _describe(request.old.spec.placement), _describe(placement)
        if was != now:
            message = f"spec.placement cannot change: the hub has {was}, git has {now}"
            # Under its old name it would get its old snapshot's name, for which the hub rewrites no Work.
            hint = "delete the override; in a later change add it under another name"
            yield FieldError("refused-update", path, message, hint)


def _describe(placement: PlacementName | None) -> str:
    return f"{placement.name!r} ({placement.scope or 'Cluster'})" if placement else "none"


def _validate_selectors(override: Override) -> Iterator[FieldError]:
    selectors, path = override.spec.selectors, selectors_path(override)
    for index, selector in enumerate(() if override.metadata.namespace else selectors):
        if selector.label_selector is not None:
            message, hint = "an override cannot select by label", "list the objects by name"
            yield FieldError("refused-selector", (*path, index, "labelSelector"), message, hint)
        elif not selector.name:
            message = f"the selector of kind {quoted(selector.kind)} has no name"
            yield FieldError("refused-selector", (*path, index, "name"), message, "name the object to override")
    for index, _ in repeats(map(selector_key, selectors)) if len(selectors) > 1 else ():
        if selectors[index].name or override.metadata.namespace:
            message = f"{selectors[index].kind} {quoted(selectors[index].name or '')} is selected twice"
            yield FieldError("refused-selector", (*path, index), message, "remove one")


def _validate_cluster_terms(rule: OverrideRule, parent: FieldPath) -> Iterator[FieldError]:
    for index, term in enumerate((rule.cluster_selector.cluster_selector_terms or ()) if rule.cluster_selector else ()):
        path = (*parent, "clusterSelector", "clusterSelectorTerms", index)
        if term.property_selector or term.property_sorter:
            field = "propertySelector" if term.property_selector else "propertySorter"
            hint = "select the clusters with a labelSelector"
            yield FieldError("refused-selector", (*path, field), f"an override cannot use a {field}", hint)
        elif term.label_selector is None:
            hint = "add one; for every cluster, write clusterSelectorTerms: []"
            yield FieldError("refused-selector", (*path, "labelSelector"), "the term has no labelSelector", hint)
        yield from validate_label_selector(term.label_selector, path)


def _validate_json_patches(rule: OverrideRule, parent: FieldPath) -> Iterator[FieldError]:
    patches, path = rule.json_patch_overrides or (), (*parent, "jsonPatchOverrides")
    if rule.override_type == "Delete" and patches:
        yield FieldError("refused-patch", path, "a Delete rule cannot have patches", "remove them, or overrideType")
    elif rule.override_type == "JSONPatch" and not patches:
        hint = "add jsonPatchOverrides, or set overrideType: Delete"
        yield FieldError("refused-patch", path, "the rule has no patches", hint)
    for index, patch in enumerate(patches):
        if patch.op == "remove" and patch.value is not None:
            yield FieldError("refused-patch", (*path, index, "value"), "op remove takes no value", "remove the value")
        if error := _path_error(patch.path):
            # With a quote out of place, the path runs on into the value.
            shown = mask_pointer(patch.path.partition(" ")[0])
            yield FieldError("refused-patch", (*path, index, "path"), f"path {quoted(shown)} {error[0]}", error[1])


def _path_error(path: str) -> tuple[str, str] | None:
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
