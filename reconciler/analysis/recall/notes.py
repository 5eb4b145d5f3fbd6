"""How the inventory keeps what a pass has learnt. A note never holds a value, or anything made from one."""

from typing import Any, Literal

from reconciler.api.masked_values import MaskableSnapshot, ValuePath, value_at
from reconciler.model.prior_state import Fields, Inventory

# Of a placement that has no run: the strategy of its last.
STRATEGY = "strategy"
# Of a workload or an override: by snapshot, the masked values that are not known to be git's.
MASKED = "masked"

Comparison = Literal["same", "differs", "unknown"]


def name_of(snapshot: MaskableSnapshot) -> str:
    """With its uid, since a placement that is made anew uses the same names again."""
    return f"{snapshot.ref} {snapshot.metadata.uid}".strip()


def comparison(fields: Fields, snapshot: MaskableSnapshot, path: ValuePath) -> Comparison:
    """How a masked value compared with git's when the note was made."""
    note: Any = value_at(fields, (MASKED, name_of(snapshot)))
    if not isinstance(note, dict) or not all(isinstance(paths, list) for paths in note.values()):
        return "unknown"
    if list(path) in note.get("unknown", ()):
        return "unknown"
    return "differs" if list(path) in note.get("differs", ()) else "same"


def without_notes(inventory: Inventory) -> Inventory:
    return {
        key: {name: each for name, each in fields.items() if name not in (STRATEGY, MASKED)}
        for key, fields in inventory.items()
    }


def only_notes(inventory: Inventory) -> Inventory:
    return {
        key: {name: fields[name] for name in (STRATEGY, MASKED) if name in fields} for key, fields in inventory.items()
    }
