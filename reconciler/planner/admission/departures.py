"""What becomes of the objects that git had and no longer has. Each one's owner decides."""

from collections.abc import Collection
from enum import Enum, auto

from reconciler.api.meta import Key
from reconciler.model.inputs import Inputs
from reconciler.model.manifests import Owner, SourceState
from reconciler.model.prior_state import Fields
from reconciler.planner.admission import identities

_OWNER = "owner"
_FLAGS = ("prunes", "cascades", "exempt")


class Fate(Enum):
    DELETED = auto()
    # It stays on the hub, and is no longer git's.
    ABANDONED = auto()
    # Its source was not read or is suspended, so it may still be git's.
    UNJUDGED = auto()


def with_owner(fields: Fields, owner: Owner | None) -> Fields:
    """An entry of the inventory that names this owner."""
    if owner is None:
        return {name: value for name, value in fields.items() if name != _OWNER} if _OWNER in fields else fields
    return {**fields, _OWNER: {"key": "/".join(owner.key), **{flag: True for flag in _FLAGS if getattr(owner, flag)}}}


def recorded_owner(fields: Fields) -> Owner | None:
    recorded = fields.get(_OWNER)
    if not isinstance(recorded, dict) or len(parts := str(recorded.get("key")).split("/", 3)) != len(Key._fields):
        return None
    prunes, cascades, exempt = (recorded.get(flag) is True for flag in _FLAGS)
    return Owner(Key(*parts), prunes, cascades, exempt)


class Departures:
    def __init__(self, inputs: Inputs):
        manifests, base = inputs.manifests, inputs.base
        self._prune, self._sources = inputs.settings.prune, manifests.by_owner
        self._owners = {key: recorded_owner(fields) for key, fields in inputs.prior.inventory.items()}
        # A record from before owners were kept: any source may have these.
        self._vague = set() if any(self._owners.values()) else set(self._owners)
        if base:
            owners = {key: admitted.manifest.owner for key, admitted in base.fleet.items()}
            owners.update((key, manifest.owner) for key, manifest in base.workloads.items())
            self._owners |= owners
            self._vague -= owners.keys()
        self._removed = inputs.removed
        self.present = identities(manifests, inputs.settings) if self._owners or self._removed else frozenset()
        self._withheld = {entry.key for source in manifests.sources for entry in source.withheld}
        self._missing = (self._owners.keys() | self._removed) - self.present

    def of(self, fate: Fate, incomplete: Collection[Key | None]) -> frozenset[Key]:
        """The objects with this fate. `incomplete` is as in an Admission."""
        return frozenset(key for key in self._missing if self._fate(key, incomplete, ()) is fate)

    def _fate(self, key: Key, incomplete: Collection[Key | None], below: tuple[Key, ...]) -> Fate:
        if key in self._removed:
            return Fate.DELETED
        owner = self._owners[key]
        if key in self._withheld or (incomplete and key in self._vague):
            return Fate.UNJUDGED
        if owner is None:
            return Fate.UNJUDGED if None in incomplete else _deleted_if(self._prune)
        source = self._sources.get(owner.key)
        if source and source.owner:
            if source.state is not SourceState.READ or owner.key in incomplete or not source.owner.is_active:
                return Fate.UNJUDGED
            # A change of `prune` may reach the owner before the new commit does, or after.
            return _deleted_if(owner.prunes or (source.owner.prunes and not owner.exempt))
        if owner.key in self.present:
            # It now serves another cluster, or is a placement's workload.
            return Fate.ABANDONED
        # An owner that is no longer known was deleted earlier, and one that applies itself prunes itself.
        if owner.key in self._owners and owner.key not in below:
            fate = self._fate(owner.key, incomplete, (*below, key))
            if fate is not Fate.DELETED:
                return fate
        return Fate.UNJUDGED if None in incomplete else _deleted_if(owner.cascades)


def _deleted_if(condition: bool) -> Fate:
    return Fate.DELETED if condition else Fate.ABANDONED
