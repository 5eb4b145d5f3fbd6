"""What a member's API server refuses after overrides, or because of what the member has already."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from reconciler.api.meta import Key, Ref
from reconciler.api.overrides import OverrideSnapshot
from reconciler.model.codes import finding
from reconciler.model.findings import FieldPath, Finding, Position, Severity
from reconciler.model.members import Deliveries, Delivery
from reconciler.model.words import join_truncated
from reconciler.planner.admission.field_errors import FieldError
from reconciler.planner.apiserver import ON_MEMBERS
from reconciler.planner.members.forecast import Forecast
from reconciler.planner.overrides.envelopes import entries_by_name
from reconciler.planner.overrides.targets import Rule, Target, identify, rules_of, selected_by, targets_of
from reconciler.planner.updaterun.controller import UpdateRuns

_UPDATE_HINT = "KubeFleet never makes an object anew: keep the value that the clusters have, or give it a new name"


@dataclass
class _Refusal:
    target: Target
    error: FieldError
    clusters: list[str] = field(default_factory=list)


class MemberRefusals:
    def __init__(self, runs: UpdateRuns, members: Forecast):
        self._runs, self._members = runs, members

    def findings(self, ref: Ref, overrides: Sequence[OverrideSnapshot], sampled: Deliveries) -> Iterator[Finding]:
        """`sampled` has a delivery of the placement's content for each way in which its overrides treat clusters."""
        members = self._members
        if self._runs.hub.placements[ref].reports_diff or not members.servers.is_checking:
            return
        is_pending = self._is_pending(ref, overrides)
        is_invalid = any(any(self._invalid(delivery)) for delivery in set(sampled.values()))
        if not (is_pending or is_invalid):
            return
        has = members.today(ref) if is_pending else {}
        groups: dict[tuple[Delivery | None, Delivery], list[str]] = {}
        for cluster, delivery in members.wanted(ref).items():
            groups.setdefault((has.get(cluster), delivery), []).append(cluster)
        refusals: dict[tuple[Target, str, FieldPath], _Refusal] = {}
        for (old, new), clusters in groups.items():
            for target, error in [*(self._invalid(new) if is_invalid else ())] or self._fixed(old, new):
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

    def _invalid(self, delivery: Delivery) -> Iterator[tuple[Target, FieldError]]:
        for manifest in delivery.manifests:
            for error in self._members.servers.errors_by_overrides(manifest):
                yield identify(manifest.body), error

    def _fixed(self, old: Delivery | None, new: Delivery) -> Iterator[tuple[Target, FieldError]]:
        """An object that moves to another Work is made anew, so none of its fields is fixed."""
        had = {manifest[:2]: manifest.body for manifest in old.manifests} if old and not old.fault else {}
        for work, key, body in new.manifests if had else ():
            for error in self._members.servers.update_errors(key, had.get((work, key), body), body):
                yield identify(body), error._replace(hint=_UPDATE_HINT)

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
