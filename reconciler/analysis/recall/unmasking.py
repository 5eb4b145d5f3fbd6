"""Puts values behind an export's masks, so that a plan compares them as it would in an unmasked one.

Each gets the value that git has or had, or a stand-in if it is only known to be another. Views mask both again.
"""

import base64
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from itertools import chain, groupby, pairwise
from typing import Any

import msgspec

from reconciler.analysis.recall import notes
from reconciler.analysis.recall.dating import Lacks, Timeline, families
from reconciler.api.hub import Hub
from reconciler.api.masked_values import (
    MaskableSnapshot,
    Place,
    ValuePath,
    masked_values,
    objects_in,
    override_body,
    revisions,
    secret_in,
    value_at,
    with_values,
)
from reconciler.api.meta import Json, Key, key_of
from reconciler.api.overrides import Override, OverrideSnapshot, OverrideSnapshotSpec, OverrideSpec
from reconciler.api.scalars import parse_integer
from reconciler.api.secrets.comparing import equal_but_for_masks
from reconciler.api.secrets.marks import MASK, stand_in
from reconciler.api.snapshots import ResourceSnapshot, ResourceSnapshotSpec
from reconciler.model.prior_state import Doubt, Fields, Inventory
from reconciler.planner.selection.stored_form import stored_form

# The applier puts the real value in the place of these: Flux's variables, SOPS and Argo CD's Vault plugin.
_PLACEHOLDER = re.compile(r"\$\{(?!MEMBER-CLUSTER)|ENC\[|<path:")
# Stand-ins of values without a revision go by their snapshot, far from any revision.
_UNNUMBERED = 1_000_000


class _Source(IntEnum):
    """How a value is known, the surest first."""

    COMPARISON = 0
    HISTORY = 1
    ASSUMPTION = 2
    # Git does not set it.
    NONE = 3


@dataclass
class _Value:
    """One masked value in one snapshot."""

    snapshot: MaskableSnapshot
    place: Place
    mask: str
    revision: int | None
    in_git: Any
    source: _Source = _Source.NONE
    # None if it is none that git is known to have had.
    value: Any = None
    # It may be the one in which its snapshot differs from the next.
    is_open: bool = False

    @property
    def comparison(self) -> notes.Comparison:
        if self.source >= _Source.ASSUMPTION:
            return "unknown"
        return "same" if self.same(self.value, self.in_git) else "differs"

    def same(self, one: Any, other: Any) -> bool:
        return bool(secret_in(one, self.mask) == secret_in(other, self.mask))

    @property
    def text(self) -> Any:
        """What takes the mask's place."""
        if self.value is not None and equal_but_for_masks(self.mask, self.value):
            return self.value
        secret, (*pieces, last) = secret_in(self.value, self.mask), self.mask.split(MASK)
        if isinstance(secret, tuple) and len(secret) == len(pieces):
            # The credentials are known, and the text around them has changed.
            return "".join(chain(*zip(pieces, secret, strict=True), [last]))
        return stand_in(self.mask, self.number)

    @property
    def number(self) -> int:
        return self.revision or _UNNUMBERED + (parse_integer(self.snapshot.index) or 0)

    def is_unlike(self, other: "_Value") -> bool:
        """Whether the two get different texts, as stand-ins without a revision do."""
        return self.source != _Source.NONE and (self.value is None or self.value != other.value)


class Unmasking:
    """`hub` is the result."""

    def __init__(self, timeline: Timeline, record: Inventory, unmasked: Hub | None):
        self._timeline, self._record = timeline, record
        self._unmasked = (
            {other.key: other for family in families(unmasked).values() for other in family} if unmasked else {}
        )
        self._stored: dict[int, Json] = {}
        self.hub = timeline.hub.copy()
        self.notes: dict[Key, Fields] = {}
        self.doubts: list[Doubt] = []

    def add(self, owner: Key, family: Sequence[MaskableSnapshot]) -> None:
        """Unmasks the snapshots of one placement or override, which come oldest first."""
        values = {snapshot.name: list(self._values(snapshot)) for snapshot in family}
        by_place: dict[Place, list[_Value]] = {}
        for snapshot in reversed(family):
            for value in values[snapshot.name]:
                by_place.setdefault(value.place, []).append(value)
        for alike in by_place.values():
            self._follow_revisions(alike)
        groups = [list(parts) for _, parts in groupby(family, lambda snapshot: snapshot.index)]
        for older, newer in pairwise(groups):
            if _must_differ_behind_masks(older, newer):
                self._tell_apart(*([each for part in group for each in values[part.name]] for group in (older, newer)))
        for snapshot in family:
            self._note(owner, snapshot, snapshot.index == family[-1].index, values[snapshot.name])
        self._put(owner, family, [_filled(snapshot, _texts(values[snapshot.name], by_place)) for snapshot in family])

    def _values(self, snapshot: MaskableSnapshot) -> Iterator[_Value]:
        numbers, lacks = revisions(snapshot), self._timeline.lacks(snapshot)
        twin = self._unmasked.get(snapshot.key)
        clear = objects_in(twin) if twin else {}
        for place, mask in masked_values(snapshot).items():
            each = _Value(
                snapshot, place, mask, numbers.get(place), self._at(place, self._timeline.git.get(place.object))
            )
            if each.in_git is not None:
                self._identify(each, value_at(clear.get(place.object), place.path), lacks)
            yield each

    def _identify(self, each: _Value, clear: Any, lacks: Lacks) -> None:
        key, recorded = each.place.object, self._timeline.history.recorded
        then = None if recorded is None else self._at(each.place, recorded.get(key, self._timeline.git[key]))
        noted = notes.comparison(self._record.get(key, {}), each.snapshot, each.place.path)
        each.source = _Source.COMPARISON
        is_git_s = each.same(clear, each.in_git)
        if clear is not None and MASK not in str(clear) and (is_git_s or not _is_placeholder(each.in_git)):
            each.value = each.in_git if is_git_s else None
        elif noted == "same" and then is not None:
            each.value = then
        elif noted != "differs" or not each.same(then, each.in_git):
            self._date(each, lacks)
            if noted == "differs" and then is not None and each.same(each.value, then):
                each.value = None

    def _date(self, each: _Value, lacks: Lacks) -> None:
        """It is git's value of the time when the snapshot was cut."""
        timeline, key = self._timeline, each.place.object
        possible = [self._at(each.place, body) for body in timeline.versions(key, lacks)]
        are_git_s = [each.same(value, each.in_git) for value in possible]
        if not any(are_git_s):
            each.source, each.value = _Source.HISTORY, possible[0]
        else:
            is_known = timeline.reaches(lacks) and timeline.is_committed(key)
            is_sure = is_known and all(are_git_s)
            each.source, each.value = _Source.HISTORY if is_sure else _Source.ASSUMPTION, each.in_git

    def _follow_revisions(self, values: list[_Value]) -> None:
        """Equal revisions get one value, and unequal ones different values. `values` come newest first."""
        leaders: dict[int, _Value] = {}
        for each in sorted(values, key=lambda value: value.source):
            if not each.revision:
                continue
            if leader := leaders.get(each.revision):
                each.source, each.value = leader.source, leader.value
                continue
            rival = next((other for other in leaders.values() if each.same(other.value, each.value)), None)
            leaders[each.revision] = each
            if rival and each.value is not None and each.source != _Source.COMPARISON:
                self._distrust(rival)
                if each.same(rival.value, each.value):
                    each.source, each.value = max(rival.source, _Source.HISTORY), None

    def _tell_apart(self, older: list[_Value], newer: list[_Value]) -> None:
        """For two snapshots that differ behind some mask, which the export does not name."""
        were = {value.place: value for value in older}
        pairs = [(were[value.place], value) for value in newer]
        if any(old.revision and new.revision for old, new in pairs) or any(old.is_unlike(new) for old, new in pairs):
            return
        for old, new in pairs:
            self._distrust(new)
            if len(pairs) == 1:
                old.revision, new.revision = old.number, new.number
            if old.value == new.value:
                old.is_open = len(pairs) > 1
                old.source = max(old.source, _Source.ASSUMPTION)
                old.value = old.value if old.is_open else None

    def _distrust(self, each: _Value) -> None:
        """Dates gave two different values as one, so only the order of commits and export still counts."""
        if each.source == _Source.HISTORY:
            self._date(each, self._timeline.whole)

    def _at(self, place: Place, body: Json | None) -> Any:
        """Git's value, as the hub would store it."""
        if body is not None and id(body) not in self._stored:
            self._stored[id(body)] = stored_form(place.object, body, self._timeline.rules)
        return value_at(self._stored[id(body)], place.path) if body is not None else None

    def _note(self, owner: Key, snapshot: MaskableSnapshot, is_newest: bool, values: list[_Value]) -> None:
        for key, group in groupby(values, lambda each: each.place.object):
            of_object = list(group)
            paths: dict[str, list[list[str]]] = {}
            for value in of_object:
                if value.source != _Source.NONE:
                    paths.setdefault(value.comparison, []).append(list(value.place.path))
            if "unknown" in paths or any(value.is_open for value in of_object):
                self.doubts.append(Doubt(owner, snapshot.index, is_newest, key))
            if paths.keys() - {"unknown"}:
                paths.pop("same", None)
                self.notes.setdefault(key, {})[notes.name_of(snapshot)] = paths

    def _put(self, owner: Key, family: Sequence[MaskableSnapshot], filled: Sequence[MaskableSnapshot]) -> None:
        resources = [other for other in filled if isinstance(other, ResourceSnapshot)]
        if resources:
            self.hub.resource_snapshots[owner.ref] = tuple(sorted(resources, key=lambda other: other.name))
            return
        for snapshot in filled:
            self.hub.put(snapshot)
        override, masked, newest = self.hub.get(owner), family[-1].spec, filled[-1].spec
        is_snapshotted = isinstance(override, Override) and masked == OverrideSnapshotSpec(override.spec)
        if override and is_snapshotted and isinstance(newest, OverrideSnapshotSpec):
            self.hub.put(msgspec.structs.replace(override, spec=newest.override_spec))


def _is_placeholder(value: Any) -> bool:
    try:
        decoded = base64.b64decode(str(value), validate=True).decode(errors="replace")
    except ValueError:
        decoded = ""
    return bool(_PLACEHOLDER.search(f"{value} {decoded}"))


def _must_differ_behind_masks(older: list[MaskableSnapshot], newer: list[MaskableSnapshot]) -> bool:
    """The hub cuts a snapshot only for new content."""
    follows = parse_integer(newer[0].index) == (parse_integer(older[0].index) or 0) + 1
    return follows and [snapshot.spec for snapshot in older] == [snapshot.spec for snapshot in newer]


def _texts(values: list[_Value], by_place: Mapping[Place, list[_Value]]) -> dict[Key, dict[ValuePath, Any]]:
    """What to put behind each mask. A value that git does not set stays masked unless it has ever changed."""
    found: dict[Key, dict[ValuePath, Any]] = {}
    for value in values:
        if value.source != _Source.NONE or len({other.revision for other in by_place[value.place]}) > 1:
            found.setdefault(value.place.object, {})[value.place.path] = value.text
    return found


def _filled(snapshot: MaskableSnapshot, values: Mapping[Key, Mapping[ValuePath, Any]]) -> MaskableSnapshot:
    if not values:
        return snapshot
    if isinstance(snapshot, OverrideSnapshot):
        body = with_values(override_body(snapshot.spec.override_spec), values[Override.key_for(snapshot.override)])
        return msgspec.structs.replace(snapshot, spec=OverrideSnapshotSpec(msgspec.convert(body["spec"], OverrideSpec)))
    resources = (
        with_values(body, values[key_of(body)]) if key_of(body) in values else body
        for body in snapshot.spec.selected_resources
    )
    return msgspec.structs.replace(snapshot, spec=ResourceSnapshotSpec(tuple(resources)))
