"""What git asks of the hub."""

from collections.abc import Collection
from dataclasses import dataclass

from reconciler.api.hub import Hub
from reconciler.api.meta import Key
from reconciler.model.manifests import Admission
from reconciler.model.prior_state import Inventory


@dataclass(frozen=True)
class Change:
    admission: Admission
    # What the applier will delete.
    removed: frozenset[Key]
    # What git had when status was last recorded, and on the base branch: they show the fields that it has dropped.
    earlier: Inventory
    before: Admission | None

    def alters_spec(self, key: Key) -> bool:
        """Whether it creates the object or edits more than its labels and annotations."""
        admitted = self.admission.fleet.get(key)
        return admitted is not None and (
            admitted.previous is None or admitted.previous.metadata.generation != admitted.stored.metadata.generation
        )


def with_namespace_contents(gone: Collection[Key], hub: Hub | None, staying: Collection[Key]) -> frozenset[Key]:
    """Deleting a Namespace deletes the placements, overrides and runs in it."""
    namespaces = {key.name for key in gone if (key.group, key.kind) == ("", "Namespace")}
    if not namespaces or hub is None:
        return frozenset(gone)
    written = (*hub.placements.values(), *hub.overrides.values(), *hub.strategies.values(), *hub.runs.values())
    inside = (each.key for each in written if each.metadata.namespace in namespaces)
    return frozenset((*gone, *(key for key in inside if key not in staying)))
