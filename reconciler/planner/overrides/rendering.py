"""Rendering: a snapshot's resources under a list of override snapshots, as the hub writes them into Works."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from string import ascii_lowercase, ascii_uppercase, digits

from reconciler.api.clusters import MemberCluster
from reconciler.api.meta import Json
from reconciler.api.overrides import OverrideSnapshot
from reconciler.api.scopes import Scopes
from reconciler.api.secrets.marks import MASK
from reconciler.api.secrets.pointers import mask_pointer
from reconciler.api.versions import HubRules
from reconciler.model.findings import HubFault
from reconciler.planner.overrides import envelopes
from reconciler.planner.overrides.patches import expanded, patched, template_of, variables_in
from reconciler.planner.overrides.targets import Rule, Target, identify, rules_of, selected_by, targets_of


@dataclass(frozen=True, eq=False)
class RenderedResources:
    """What a cluster receives, or the fault that keeps the hub from writing its Work."""

    # Envelopes are unpacked. Secrets are in the clear, and parts are shared with the snapshot: change nothing.
    resources: tuple[Json, ...] = ()
    # It names no cluster, since several can share it. With a fault there are no resources.
    fault: HubFault | None = None
    # For each resource, the position in the snapshot of itself or of its envelope.
    origins: tuple[int, ...] = ()


# All that a rule takes from a cluster: None if it does not match, else the text of each value that has variables.
# A fault counts only once rendering reaches the rule.
_Reading = tuple[str, ...] | HubFault | None
_MOST_CHOICES = 50
_SHAPE = str.maketrans(ascii_lowercase + ascii_uppercase + digits, "a" * 26 + "A" * 26 + "0" * 10)
_decode = lru_cache(4096)(json.JSONDecoder().raw_decode)


class Renderer:
    """`applyOverrides` for many clusters. Those from which the rules read the same share one result."""

    def __init__(
        self, resources: Sequence[Json], snapshots: Sequence[OverrideSnapshot], scopes: Scopes, hub_rules: HubRules
    ):
        self._resources = [(resource, identify(resource)) for resource in resources]
        # Each is asked for once for every cluster that has a variable to fill in.
        self._reaching: dict[tuple[Target, bool], list[tuple[Rule, ...]]] = {}
        self._entries: dict[int, list[tuple[Json, Target]]] = {}
        self._scopes, self._hub_rules = scopes, hub_rules
        # For each rule, the templates of its patches by position.
        self._templates: dict[Rule, dict[int, str]] = {}
        self._by_target: dict[Target, list[tuple[Rule, ...]]] = {}
        for snapshot in snapshots:
            rules = rules_of(snapshot)
            for target in selected_by(snapshot):
                self._by_target.setdefault(target, []).append(rules)
            for rule in rules:
                texts = enumerate(template_of(patch.value) for patch in rule.patches)
                self._templates[rule] = {position: text for position, text in texts if text}
        self._by_readings: dict[tuple[_Reading, ...], RenderedResources] = {}
        self._faults: dict[str, HubFault] = {}
        self._has_variables = any(self._templates.values())
        self._label_keys = tuple({key for rule in self._templates for key in rule.label_keys})
        self._by_labels: dict[tuple[str | None, ...], RenderedResources] = {}

    def render(self, cluster: MemberCluster) -> RenderedResources:
        if self._has_variables:
            return self._render(cluster)
        # A fleet has few distinct values for the labels that rules look at, so most clusters need no matching.
        values = tuple(map(cluster.metadata.labels.get, self._label_keys))
        if values not in self._by_labels:
            self._by_labels[values] = self._render(cluster)
        return self._by_labels[values]

    def _render(self, cluster: MemberCluster) -> RenderedResources:
        filled: dict[str, str] = {}
        readings = tuple([self._read(rule, cluster, filled) for rule in self._templates])
        if readings not in self._by_readings:
            try:
                by_rule = dict(zip(self._templates, readings, strict=True))
                results = [self._results(*resource, by_rule) for resource in self._resources]
                origins = tuple([origin for origin, bodies in enumerate(results) for _ in bodies])
                rendered = RenderedResources(tuple(chain.from_iterable(results)), None, origins)
            except HubFault as fault:
                rendered = RenderedResources((), self._shared(fault))
            self._by_readings[readings] = rendered
        return self._by_readings[readings]

    def _shared(self, fault: HubFault) -> HubFault:
        return self._faults.setdefault(fault.message, fault.with_traceback(None))

    def _read(self, rule: Rule, cluster: MemberCluster, filled: dict[str, str]) -> _Reading:
        """`filled` has the templates that earlier rules have filled in for this cluster."""
        try:
            if not rule.matches(cluster.metadata.labels):
                return None
        except HubFault as fault:
            return self._shared(fault)
        texts = []
        for position, template in self._templates[rule].items():
            try:
                texts.append(filled.get(template) or filled.setdefault(template, expanded(template, cluster)))
            except HubFault as error:
                what = f"cannot fill in the value for {mask_pointer(rule.patches[position].path)}: {error.message}"
                return self._shared(rule.fault(error.code, what, error.hint, ("jsonPatchOverrides", position, "value")))
        return tuple(texts)

    def _results(self, resource: Json, itself: Target, readings: dict[Rule, _Reading]) -> Sequence[Json]:
        if not envelopes.is_envelope(resource, itself, self._hub_rules):
            return self._overridden(resource, itself, readings)
        if self._hub_rules.overrides_reach_into_envelopes:
            if (entries := self._entries.get(id(resource))) is None:
                entries = self._entries[id(resource)] = [
                    (entry, identify(entry)) for entry in envelopes.unpacked(resource)
                ]
            return [body for entry in entries for body in self._overridden(*entry, readings, wrapped=True)]
        wrappers = self._overridden(resource, itself, readings)
        # A patch can take away the annotation that makes a ConfigMap an envelope.
        is_one = wrappers and envelopes.is_envelope(wrappers[0], identify(wrappers[0]), self._hub_rules)
        return envelopes.unpacked(wrappers[0]) if is_one else wrappers

    def _overridden(
        self, resource: Json, itself: Target, readings: dict[Rule, _Reading], wrapped: bool = False
    ) -> tuple[Json, ...]:
        """The resource after all its overrides, or nothing if one deletes it."""
        if (overrides := self._reaching.get((itself, wrapped))) is None:
            targets = targets_of(itself, self._scopes, wrapped=wrapped)
            overrides = [rules for target in targets for rules in self._by_target.get(target, ())]
            self._reaching[itself, wrapped] = overrides
        dropped = False
        for rules in overrides:
            for rule in rules:
                reading = readings[rule]
                if reading is None:
                    continue
                if isinstance(reading, HubFault):
                    raise reading
                if rule.deletes:
                    dropped = True
                    break
                if not dropped:
                    resource = self._patched(resource, itself, rule, reading)
        return () if dropped else (resource,)

    def _patched(self, resource: Json, itself: Target, rule: Rule, texts: tuple[str, ...]) -> Json:
        templates, filled = self._templates[rule], iter(texts)
        for position, patch in enumerate(rule.patches):
            value = _decode(next(filled))[0] if position in templates else patch.value
            try:
                resource = patched(resource, patch.op, patch.path, value)
            except HubFault as error:
                path = mask_pointer(patch.path)
                why = "the path runs on into a value" if MASK in path else error.message
                what = f"cannot {patch.op} {path} in {itself.key}: {why}"
                raise rule.fault(error.code, what, error.hint, ("jsonPatchOverrides", position, "path")) from None
        return resource


class Sampler:
    """One cluster for each way in which some overrides can treat clusters, to try them on instead of on all."""

    def __init__(self, clusters: Mapping[str, MemberCluster]):
        self._clusters = clusters
        # Placements share their clusters, and overrides the labels that they read.
        self._samples: dict[tuple[tuple[str, ...], ...], tuple[str, ...]] = {}

    def among(self, names: tuple[str, ...], snapshots: Sequence[OverrideSnapshot]) -> tuple[str, ...]:
        specs = [snapshot.spec.override_spec for snapshot in snapshots]
        rules = (rule for spec in specs if spec.policy for rule in spec.policy.override_rules)
        templates = {template_of(patch.value) for rule in rules for patch in rule.json_patch_overrides or ()}
        variables = tuple(sorted({variable for text in templates if text for variable in variables_in(text)}))
        keys = tuple(sorted({key for spec in specs for key in spec.label_keys()}))
        if (names, keys, variables) not in self._samples:
            known = [self._clusters[name] for name in names if name in self._clusters]
            columns = [[cluster.labels.get(key) for cluster in known] for key in keys]
            for key in variables:
                columns.append(_shapes([cluster.labels.get(key) if key else cluster.name for cluster in known]))
            by_values = {tuple(values): cluster.name for cluster, *values in zip(known, *columns, strict=True)}
            self._samples[names, keys, variables] = tuple(by_values.values())
        return self._samples[names, keys, variables]


def _shapes(values: list[str | None]) -> list[str | None]:
    """So many different values are names, not choices from a list: only their length and characters can be wrong."""
    if len(set(values)) <= _MOST_CHOICES:
        return values
    return [value and value.translate(_SHAPE) for value in values]
