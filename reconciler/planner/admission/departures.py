"""What becomes of the objects that git had and no longer has. Each one's owner decides."""

from collections.abc import Collection, Mapping
from enum import Enum, auto

from reconciler.api.meta import Key
from reconciler.model.manifests import Manifests, Owner, SourceState
from reconciler.model.prior_state import Fields

_OWNER = "owner"
_FLAGS = ("prunes", "cascades", "exempt")


class Fate(Enum):
    DELETED = auto()
    # It stays on the hub, and is no longer git's.
    ABANDONED = auto()
    # Its source was not read or is suspended, so it may still be git's.
    UNJUDGED = auto()


def owner_fields(owner: Owner | None) -> Fields:
    """An owner as the inventory keeps it."""
    if owner is None:
        return {}
    return {_OWNER: {"key": "/".join(owner.key), **{flag: True for flag in _FLAGS if getattr(owner, flag)}}}


def recorded_owner(fields: Fields) -> Owner | None:
    recorded = fields.get(_OWNER)
    if not isinstance(recorded, dict) or len(parts := str(recorded.get("key")).split("/", 3)) != len(Key._fields):
        return None
    return Owner(Key(*parts), *(recorded.get(flag) is True for flag in _FLAGS))


class Departures:
    """`owners` has all that git had, and `present` what it has. `incomplete` is as in an Admission."""

    def __init__(
        self,
        owners: Mapping[Key, Owner | None],
        present: Collection[Key],
        manifests: Manifests,
        incomplete: Collection[Key | None],
        prune: bool,
    ):
        self._owners, self._present, self._incomplete, self._prune = owners, present, incomplete, prune
        self._sources = manifests.by_owner
        self._withheld = {each.key for source in manifests.sources for each in source.withheld}
        self._fates = {key: self._fate(key, ()) for key in owners if key not in present}

    def of(self, fate: Fate) -> frozenset[Key]:
        return frozenset(key for key, found in self._fates.items() if found is fate)

    def _fate(self, key: Key, below: tuple[Key, ...]) -> Fate:
        owner = self._owners[key]
        if key in self._withheld:
            return Fate.UNJUDGED
        if owner is None:
            # An older record names no owners, so any source may have it.
            return Fate.UNJUDGED if self._incomplete else _deleted_if(self._prune)
        source = self._sources.get(owner.key)
        if source and source.owner:
            if source.state is not SourceState.READ or owner.key in self._incomplete or not source.owner.is_active:
                return Fate.UNJUDGED
            # A change of `prune` may reach the owner before the new commit does, or after.
            return _deleted_if(owner.prunes or (source.owner.prunes and not owner.exempt))
        if owner.key in self._present:
            # It now serves another cluster, or is a placement's workload.
            return Fate.ABANDONED
        # An owner that is no longer known was deleted earlier, and one that applies itself prunes itself.
        if owner.key in self._owners and owner.key not in below:
            fate = self._fate(owner.key, (*below, key))
            if fate is not Fate.DELETED:
                return fate
        return Fate.UNJUDGED if None in self._incomplete else _deleted_if(owner.cascades)


def _deleted_if(condition: bool) -> Fate:
    return Fate.DELETED if condition else Fate.ABANDONED
