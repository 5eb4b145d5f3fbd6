"""One object from git over the hub's copy: what git sets wins, and what only the hub's copy has stays."""

from typing import Any

from reconciler.api.secrets import MASK, equal_but_for_masks
from reconciler.planner.selection.field_paths import by_merge_key


def overlay(wanted: Any, held: Any) -> Any:
    """The hub's copy with git's values, in which a masked value counts as unchanged."""
    if wanted == held or (isinstance(held, str) and MASK in held and equal_but_for_masks(wanted, held)):
        return held
    if isinstance(wanted, dict) and isinstance(held, dict):
        merged = dict(held)
        for name, value in wanted.items():
            if name == "finalizers" and isinstance(value, list) and isinstance(held.get(name), list):
                merged[name] = held[name] + [each for each in value if each not in held[name]]
            elif value is not None:
                merged[name] = overlay(value, held.get(name))
        return merged
    if isinstance(wanted, list) and isinstance(held, list):
        return _overlay_list(wanted, held)
    return wanted


def _overlay_list(wanted: list[Any], held: list[Any]) -> list[Any]:
    """Git decides which entries there are. Without a merge key, the fields of two entries are never mixed."""
    ours, theirs = by_merge_key(wanted), by_merge_key(held)
    if ours and theirs:
        return [overlay(each, theirs.get(name)) for name, each in ours.items()]
    kept = [old if overlay(new, old) == old else new for new, old in zip(wanted, held, strict=False)]
    return kept + wanted[len(held) :]
