"""What git asks of the hub."""

from dataclasses import dataclass

from reconciler.api.meta import Key
from reconciler.model.manifests import Admission
from reconciler.model.prior_state import Inventory


@dataclass(frozen=True)
class DesiredState:
    admission: Admission
    # What the applier will delete.
    removed: frozenset[Key]
    # What git had when status was last recorded, and on the base branch: they show the fields that it has dropped.
    prior_inventory: Inventory
    base: Admission | None

    def alters_spec(self, key: Key) -> bool:
        """Whether it creates the object or edits more than its labels and annotations."""
        admitted = self.admission.fleet.get(key)
        return admitted is not None and (
            admitted.previous is None or admitted.previous.metadata.generation != admitted.stored.metadata.generation
        )
