"""Adds to a plan's inputs what an export cannot show: the values behind its masks, and what has left git."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime
from functools import cached_property

from reconciler.analysis.recall import deletions, notes, strategies
from reconciler.analysis.recall.dating import Timeline, families
from reconciler.analysis.recall.unmasking import Unmasking
from reconciler.api.hub import EPOCH, Hub
from reconciler.api.masked_values import masked_values
from reconciler.api.meta import Json, Key
from reconciler.api.placements import Placement
from reconciler.model.inputs import Inputs
from reconciler.model.prior_state import Fields, GitHistory, Inventory
from reconciler.planner.admission.identity import by_key


class Recall:
    """One set of inputs, to be completed from as much of git's history as it takes."""

    def __init__(self, inputs: Inputs, hub: Hub, unmasked: Hub | None = None):
        """`unmasked` is the same hub before masking, if that is still in memory."""
        self._inputs, self._hub, self._unmasked = inputs, hub, unmasked
        self._idle = strategies.without_runs(hub, inputs.manifests)
        self._families = families(hub)
        self._masked = {owner: family for owner, family in self._families.items() if any(map(masked_values, family))}

    def completed(self, history: GitHistory) -> Inputs:
        prior, hub = self._inputs.prior, self._hub
        timeline = Timeline(history, hub, lambda: self._git, self._inputs.settings_in_force.rules)
        unmasking = Unmasking(timeline, prior.inventory, self._unmasked)
        for owner, family in self._masked.items():
            unmasking.add(owner, family)
        used = strategies.last_used(self._idle, prior, history)
        noted: dict[Key, Fields] = {Placement.key_for(ref): {notes.STRATEGY: name} for ref, name in used.items()}
        noted |= {key: {notes.MASKED: body} for key, body in unmasking.notes.items()}
        inventory, doubts = notes.without_notes(prior.inventory), unmasking.doubts
        if not inventory:
            inventory = deletions.earlier_inventory(timeline)
            doubts += deletions.doubts(timeline, inventory)
        prior = replace(prior, inventory=inventory, notes=noted, doubts=tuple(doubts), strategies=used)
        return replace(self._inputs, hub=unmasking.hub, prior=prior)

    def open_since(self, completed: Inputs) -> datetime | None:
        """From when on git's history could tell more. None if nothing is open."""
        if not self._inputs.prior.inventory:
            owners = set(map(Placement.key_for, self._hub.placements))
        else:
            owners = set(map(Placement.key_for, strategies.unknown(self._hub, self._idle, completed.prior.strategies)))
        doubted = {(doubt.owner, doubt.snapshot_index) for doubt in completed.prior.doubts}
        snapshots = [self._families[owner][-1] for owner in owners & self._families.keys()]
        snapshots += (other for owner, index in doubted for other in self._families[owner] if other.index == index)
        if not snapshots and self._inputs.prior.inventory:
            return None
        return min([self._hub.taken_at, *(snapshot.metadata.creation_timestamp or EPOCH for snapshot in snapshots)])

    @cached_property
    def _git(self) -> Mapping[Key, Json]:
        documents = by_key(self._inputs.manifests.documents, self._inputs.settings.default_namespace)
        return {key: manifest.body for key, manifest in documents.items()}


def as_recorded(inputs: Inputs, recorded: Inventory) -> Inputs:
    """The inputs of the pass that wrote this inventory. Its notes are observations, as its export is."""
    if inputs.hub is None:
        return inputs
    noted = replace(inputs, prior=replace(inputs.prior, inventory=recorded))
    completed = Recall(noted, inputs.hub).completed(GitHistory(recorded={}))
    # A first pass took its earlier inventory from git's history, and kept what mattered of it.
    inventory = notes.without_notes(inputs.prior.inventory or recorded)
    return replace(completed, prior=replace(completed.prior, inventory=inventory, notes=notes.only_notes(recorded)))
