"""One object from git over the hub's copy: what git sets wins, and what only the hub's copy has stays."""

from typing import Any

from reconciler.api.quantities import parse_quantity
from reconciler.api.secrets import is_masked
from reconciler.project.content.field_paths import by_merge_key

# The API server writes the quantities in these in their normal form: 0.5 becomes 500m.
_QUANTITIES = {
    *("limits", "requests", "hard", "capacity", "default"),
    *("defaultRequest", "max", "min", "sizeLimit", "averageValue", "overhead"),
}


def overlay(wanted: Any, held: Any, quantity: bool = False) -> Any:
    """A masked value in the hub's copy counts as unchanged."""
    if is_masked(held) or wanted == held:
        return held
    if isinstance(wanted, dict) and isinstance(held, dict):
        merged = dict(held)
        for name, value in wanted.items():
            if name == "finalizers" and isinstance(value, list) and isinstance(held.get(name), list):
                merged[name] = held[name] + [each for each in value if each not in held[name]]
            elif value is not None:
                merged[name] = overlay(value, held.get(name), quantity or name in _QUANTITIES)
        return merged
    if isinstance(wanted, list) and isinstance(held, list):
        return _overlay_list(wanted, held)
    return held if quantity and _same_quantity(wanted, held) else wanted


def _overlay_list(wanted: list[Any], held: list[Any]) -> list[Any]:
    """Git decides which entries there are. Without a merge key, the fields of two entries are never mixed."""
    ours, theirs = by_merge_key(wanted), by_merge_key(held)
    if ours and theirs:
        return [overlay(each, theirs.get(name)) for name, each in ours.items()]
    kept = [old if overlay(new, old) == old else new for new, old in zip(wanted, held, strict=False)]
    return kept + wanted[len(held) :]


def _same_quantity(one: Any, other: Any) -> bool:
    first, second = parse_quantity(str(one)), parse_quantity(str(other))
    return first is not None and second is not None and first.exact == second.exact
