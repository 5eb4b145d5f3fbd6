"""The ways in which Argo CD lays one value over another."""

from typing import Any

from reconciler.adapters.appliers.specs import Locate
from reconciler.model.findings import FieldPath
from reconciler.model.manifests import Spot


def merge_patch(value: Any, patch: Any) -> Any:
    """RFC 7386: mappings merge, null removes, and anything else replaces."""
    if not isinstance(patch, dict):
        return patch
    old = value if isinstance(value, dict) else {}
    merged = {**old, **{name: merge_patch(old.get(name), field) for name, field in patch.items()}}
    return {name: field for name, field in merged.items() if patch.get(name, True) is not None}


def locate_merged(under: Locate, patch: Any, over: Locate) -> Locate:
    """Places a field in the patch if that sets it."""

    def locate(path: FieldPath) -> Spot:
        value = patch
        for step in path:
            if not isinstance(value, dict):
                break
            if step not in value:
                return under(path)
            value = value[step]
        return over(path) if path else under(path)

    return locate


def filled_in(value: Any, defaults: Any) -> Any:
    """A generator's template, as mergo fills its empty fields from the set's."""
    if isinstance(value, dict) and isinstance(defaults, dict):
        return {**defaults, **{name: filled_in(field, defaults.get(name)) for name, field in value.items()}}
    return value if value or defaults is None else defaults
