"""A placement's scheduling policy."""

import msgspec

from reconciler.api.meta import Wire
from reconciler.api.selectors import LabelSelector

PICK_ALL, PICK_N, PICK_FIXED = "PickAll", "PickN", "PickFixed"
# Where a placement has its affinity terms.
_AFFINITY = ("spec", "policy", "affinity", "clusterAffinity")
REQUIRED_TERMS = (*_AFFINITY, "requiredDuringSchedulingIgnoredDuringExecution", "clusterSelectorTerms")
PREFERRED_TERMS = (*_AFFINITY, "preferredDuringSchedulingIgnoredDuringExecution")


class PropertyRequirement(Wire, frozen=True):
    name: str
    operator: str
    values: tuple[str, ...]


class PropertySelector(Wire, frozen=True):
    match_expressions: tuple[PropertyRequirement, ...]


class PropertySorter(Wire, frozen=True):
    name: str
    sort_order: str


class ClusterTerm(Wire, frozen=True):
    label_selector: LabelSelector | None = None
    property_selector: PropertySelector | None = None
    property_sorter: PropertySorter | None = None

    @property
    def property_expressions(self) -> tuple[PropertyRequirement, ...]:
        return self.property_selector.match_expressions if self.property_selector else ()


class ClusterSelector(Wire, frozen=True):
    cluster_selector_terms: tuple[ClusterTerm, ...] | None = None


class Preference(Wire, frozen=True):
    weight: int
    preference: ClusterTerm


class ClusterAffinity(Wire, frozen=True):
    required: ClusterSelector | None = msgspec.field(
        default=None, name="requiredDuringSchedulingIgnoredDuringExecution"
    )
    preferred: tuple[Preference, ...] | None = msgspec.field(
        default=None, name="preferredDuringSchedulingIgnoredDuringExecution"
    )


class Affinity(Wire, frozen=True):
    cluster_affinity: ClusterAffinity | None = None


class SpreadConstraint(Wire, frozen=True):
    topology_key: str
    max_skew: int | None = None
    when_unsatisfiable: str | None = None


class Toleration(Wire, frozen=True):
    key: str | None = None
    operator: str | None = None
    value: str | None = None
    effect: str | None = None


class Policy(Wire, frozen=True):
    placement_type: str | None = None
    cluster_names: tuple[str, ...] | None = None
    number_of_clusters: int | None = None
    affinity: Affinity | None = None
    topology_spread_constraints: tuple[SpreadConstraint, ...] | None = None
    tolerations: tuple[Toleration, ...] | None = None

    @property
    def type(self) -> str:
        return self.placement_type or PICK_ALL

    @property
    def required_terms(self) -> tuple[ClusterTerm, ...]:
        affinity = self.affinity.cluster_affinity if self.affinity else None
        return (affinity.required.cluster_selector_terms or ()) if affinity and affinity.required else ()

    @property
    def preferences(self) -> tuple[Preference, ...]:
        affinity = self.affinity.cluster_affinity if self.affinity else None
        return (affinity.preferred or ()) if affinity else ()

    @property
    def _terms(self) -> tuple[ClusterTerm, ...]:
        return (*self.required_terms, *(preference.preference for preference in self.preferences))

    @property
    def reads_properties(self) -> bool:
        return any(term.property_expressions or term.property_sorter for term in self._terms)

    def label_keys(self) -> set[str]:
        """The cluster labels that the scheduler reads for this policy."""
        spread = {constraint.topology_key for constraint in self.topology_spread_constraints or ()}
        return spread.union(*(term.label_selector.label_keys() for term in self._terms if term.label_selector))
