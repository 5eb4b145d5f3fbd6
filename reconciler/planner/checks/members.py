"""What a member's API server refuses after overrides, or because of what the member has already."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from reconciler.api.kubernetes_versions import UNCHECKED
from reconciler.api.meta import Json, Key, Ref
from reconciler.api.overrides import OverrideSnapshot
from reconciler.model.codes import finding
from reconciler.model.findings import FieldPath, Finding, Position, Severity
from reconciler.model.manifests import Manifest, Spot
from reconciler.model.words import join_truncated
from reconciler.planner.admission.field_errors import FieldError
from reconciler.planner.apiserver import ON_MEMBERS, server_for
from reconciler.planner.apiserver.server import ApiServer
from reconciler.planner.apiserver.updates import has_fixed_fields, validate_update
from reconciler.planner.overrides.envelopes import entries_by_name, is_envelope
from reconciler.planner.overrides.matching import Rule, rules_of
from reconciler.planner.overrides.rendering import RenderedResources
from reconciler.planner.overrides.targets import Target, identify, selected_by, targets_of
from reconciler.planner.overrides.works import render_bindings, render_content
from reconciler.planner.updaterun.controller import UpdateRuns

_NOWHERE = Spot(Position(""))
_UPDATE_HINT = "KubeFleet never makes an object anew: keep the value that the clusters have, or give it a new name"


def render_next(ref: Ref, clusters: Sequence[str], runs: UpdateRuns) -> dict[str, RenderedResources]:
    """What these clusters would get of the placement's content, under the latest overrides."""
    resources = runs.projection.contents[ref].resources
    return render_content(runs.hub, ref, resources, clusters, runs.admission.scopes, runs.rules, runs.picker)


@dataclass
class _Refusal:
    target: Target
    error: FieldError
    clusters: list[str] = field(default_factory=list)


class MemberServers:
    """The API servers of all members. Each distinct result of overrides is checked once."""

    def __init__(self, runs: UpdateRuns):
        self._runs = runs
        self._errors: dict[tuple[bool, str], list[FieldError]] = {}

    @cached_property
    def _server(self) -> ApiServer:
        return server_for(self._runs.admission, self._runs.projection.settings)

    def findings(
        self, ref: Ref, overrides: Sequence[OverrideSnapshot], sampled: Mapping[str, RenderedResources]
    ) -> Iterator[Finding]:
        """`sampled` has a delivery of the placement's content for each way in which its overrides treat clusters."""
        runs, projection = self._runs, self._runs.projection
        strategy = runs.hub.placements[ref].spec.strategy
        applying = (strategy and strategy.apply_strategy and strategy.apply_strategy.type) or ""
        is_pending = self._is_pending(ref, overrides)
        if (
            applying == "ReportDiff"
            or not (is_pending or overrides)
            or projection.settings.kubernetes_version == UNCHECKED
        ):
            return
        resources, scopes = projection.contents[ref].resources, runs.admission.scopes
        sources = {identify(body).key: body for body in self._unwrapped(resources)}
        server_side = applying == "ServerSideApply"
        if not is_pending and not any(any(self._invalid(each, sources, server_side)) for each in {*sampled.values()}):
            return
        has = render_bindings(projection.export, ref, scopes, runs.rules) if is_pending else {}
        gets = render_next(ref, projection.clusters_of(ref), runs)
        groups: dict[tuple[RenderedResources | None, RenderedResources], list[str]] = {}
        for cluster, delivery in gets.items():
            groups.setdefault((has.get(cluster), delivery), []).append(cluster)
        refusals: dict[tuple[Target, str, FieldPath], _Refusal] = {}
        for (old, new), clusters in groups.items():
            for target, error in [*self._invalid(new, sources, server_side)] or self._fixed(old, new):
                refusals.setdefault((target, error.code, error.path), _Refusal(target, error)).clusters += clusters
        for refusal in refusals.values():
            yield self._finding(ref, refusal, overrides)

    def _is_pending(self, ref: Ref, overrides: Sequence[OverrideSnapshot]) -> bool:
        """Whether a cluster may have something other than it would get now."""
        projection = self._runs.projection
        bindings, master = projection.export.bindings.get(ref), projection.exported_master(ref)
        if not bindings or not master:
            return False
        if projection.contents[ref].changed or (overrides and projection.cluster_changes):
            return True
        specs = [binding.spec for binding in bindings]
        if not {spec.resource_snapshot_name for spec in specs} <= {master.name, ""}:
            return True
        lists = {(spec.cluster_resource_override_snapshots, spec.resource_override_snapshots) for spec in specs}
        listed = {name for names, refs in lists for name in (*names, *(other.name for other in refs))}
        return listed != {snapshot.name for snapshot in overrides}

    def _unwrapped(self, resources: Sequence[Json]) -> Iterator[Json]:
        for body in resources:
            wraps = is_envelope(body, identify(body), self._runs.rules)
            yield from entries_by_name(body).values() if wraps else (body,)

    def _invalid(
        self, delivery: RenderedResources, sources: Mapping[Key, Json], server_side: bool
    ) -> Iterator[tuple[Target, FieldError]]:
        """The errors that overrides bring in. Those of the object as written have been told."""
        for body in delivery.resources:
            target = identify(body)
            source = sources.get(target.key, body)
            if source is not body and (errors := self._validate(body, target, server_side)):
                told = {(error.code, error.path) for error in self._validate(source, target, server_side)}
                yield from ((target, error) for error in errors if (error.code, error.path) not in told)

    def _validate(self, body: Json, target: Target, server_side: bool) -> list[FieldError]:
        text = server_side, repr(body)
        if text not in self._errors:
            manifest = Manifest(body, "", lambda _path: _NOWHERE)
            self._errors[text] = self._server.validate_whole(manifest, target.key, server_side=server_side)
        return self._errors[text]

    def _fixed(self, old: RenderedResources | None, new: RenderedResources) -> Iterator[tuple[Target, FieldError]]:
        had = {identify(body).key: body for body in old.resources} if old else {}
        for body in new.resources:
            target = identify(body)
            earlier = had.get(target.key, body)
            if target.name and has_fixed_fields(target.key) and earlier != body:
                for error in validate_update(target.key, earlier, body, self._runs.rules, is_stored=True):
                    yield target, error._replace(hint=_UPDATE_HINT)

    def _finding(self, ref: Ref, refusal: _Refusal, overrides: Sequence[OverrideSnapshot]) -> Finding:
        runs, error, key = self._runs, refusal.error, refusal.target.key
        placement, clusters = runs.hub.placements[ref].key, join_truncated(sorted(refusal.clusters))
        rule, patch = self._patch_behind(refusal, overrides)
        cause = f" after {rule}" if rule else ""
        verb = "would refuse" if error.refuses else "may refuse"
        message = f"{clusters} {verb} {key}{cause}: {error.message}"
        at = runs.admission.at(rule.override, *rule.path, *patch) if rule else None
        at = at or self._written_at(key, error.path) or runs.admission.at(placement)
        # What git has no part in is nothing that a change here can mend.
        severity = None if at else Severity.WARNING
        return finding(ON_MEMBERS if error.refuses else error.code, message, error.hint, at, placement, severity)

    def _written_at(self, key: Key, path: FieldPath) -> Position | None:
        admission = self._runs.admission
        for envelope in admission.workloads.values():
            if envelope.body["kind"].endswith("Envelope"):
                for name, entry in entries_by_name(envelope.body).items():
                    if identify(entry).key == key:
                        return envelope.at("data", name, *path)
        return admission.at(key, *path)

    def _patch_behind(self, refusal: _Refusal, overrides: Sequence[OverrideSnapshot]) -> tuple[Rule | None, FieldPath]:
        """The last of the patches that come closest to the error's field."""
        labels, error = self._runs.hub.clusters[refusal.clusters[0]].labels, refusal.error
        wanted = [str(step).replace("~", "~0").replace("/", "~1") for step in error.path]
        targets = set(targets_of(refusal.target, self._runs.admission.scopes, wrapped=bool(refusal.target.namespace)))
        rules = (rule for each in overrides if not targets.isdisjoint(selected_by(each)) for rule in rules_of(each))
        best: tuple[Rule | None, FieldPath] = None, ()
        # A field that cannot change may have been changed in the object itself, so a patch nearby is not to blame.
        closest = len(wanted) if error.code == "refused-update" else 0
        for rule in rules:
            for position, patch in enumerate(rule.patches if rule.matches(labels) else ()):
                pairs = enumerate(zip(patch.path.split("/")[1:], wanted, strict=False))
                shared = next((depth for depth, (step, ours) in pairs if step not in (ours, "-")), len(wanted))
                if shared >= closest:
                    part = "value" if shared == len(wanted) and error.code != "refused-unknown-field" else "path"
                    best, closest = (rule, ("jsonPatchOverrides", position, part)), shared
        return best
