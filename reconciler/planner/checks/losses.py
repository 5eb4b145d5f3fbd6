"""Members that lose what applying it again would not bring back, with no approval still in the way."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cache, cached_property

from reconciler.api.condition_types import APPLIED
from reconciler.api.meta import FALSE, Json, Key, Ref, status_of
from reconciler.api.placements import Placement
from reconciler.api.runs import APPROVAL, RUN, StageTaskStatus
from reconciler.model.findings import HubFault
from reconciler.model.harm import Harm
from reconciler.model.plan import RunPlan
from reconciler.planner.checks.shipping import resources_of
from reconciler.planner.overrides.envelopes import is_envelope, unpacked
from reconciler.planner.overrides.rendering import RenderedResources
from reconciler.planner.overrides.targets import identify
from reconciler.planner.overrides.works import render_bindings, render_content, render_run
from reconciler.planner.projection.snapshots import resources_in
from reconciler.planner.selection.workloads import namespace_key
from reconciler.planner.updaterun.controller import UpdateRuns
from reconciler.planner.updaterun.execution import is_approved

# Data goes with each of them.
DATA_KINDS = ("Namespace", "PersistentVolumeClaim", "PersistentVolume", "StatefulSet", "CustomResourceDefinition")

# By the placement, run or Namespace that causes them.
Losses = dict[Key, set[Harm]]


def data_losses(runs: UpdateRuns) -> Losses:
    """What members lose, under one cause for each act. A placement's own key stands for content that is unknown."""
    members, projection = _Members(runs), runs.projection
    found = [(each.key, ref, members.lost_at_once(each)) for ref, each in projection.export.placements.items()]
    started = (run for run in runs.live() if run.run.state(runs.rules) == RUN)
    found += [(run.key, run.run.placement, members.lost_by_run(run)) for run in started]
    dropped = {(ref, harm) for _, ref, harms in found for harm in harms}
    found = [
        (cause, ref, {harm for harm in harms if not members.stays_with_another(harm, ref, dropped)})
        for cause, ref, harms in found
        if harms
    ]
    # A Namespace takes all that is in it along, whichever placement has put it there.
    taken_by = {harm: cause for cause, _, harms in found for harm in harms if harm.object.kind == "Namespace"}
    losses: Losses = {}
    for cause, _, harms in found:
        if namespace_key(cause.namespace) in projection.desired.removed:
            cause = namespace_key(cause.namespace)
        for harm in harms:
            enclosing = harm._replace(object=namespace_key(harm.object.namespace))
            losses.setdefault(taken_by.get(enclosing, cause), set()).add(harm)
    return losses


class _Members:
    """What placements have on members. Rendering is slow, so it is left out where names show that nothing goes."""

    def __init__(self, runs: UpdateRuns):
        self.runs, self.projection = runs, runs.projection
        self.export, self.hub = runs.projection.export, runs.hub
        self.scopes, self.rules = runs.admission.scopes, runs.rules
        # Each is asked for many times: clusters share deliveries, and objects share placements.
        self.data_of = cache(self._data_of)
        self.held, self.failing = cache(self._held), cache(self._failing)
        self.snapshot_data = cache(self._snapshot_data)

    def lost_at_once(self, exported: Placement) -> set[Harm]:
        """By the placement's deletion, an eviction or a rolling update."""
        ref, projection = exported.ref, self.projection
        placement = self.hub.placements.get(ref)
        if exported.deleting:
            return set()
        if placement is None or namespace_key(ref.namespace) in projection.desired.removed:
            return self._emptied(ref, self.export.clusters)
        # An evicted cluster is emptied even if it is picked again.
        leaving = set(projection.evicted.get(ref, ()))
        if placement.is_external:
            return self._emptied(ref, leaving & projection.fleet.staying)
        picked, content = projection.clusters_of(ref), projection.contents[ref]
        leaving |= {binding.spec.target_cluster for binding in self.export.bindings.get(ref, ())}.difference(picked)
        lost = self._emptied(ref, leaving & projection.fleet.staying)
        if content.resources or content.changed:
            overrides = (str(snapshot.ref) for snapshot in self.runs.picker.candidates(str(ref), content.resources))
            if self._may_drop(ref, content.resources, overrides):
                then = render_content(
                    self.hub, ref, content.resources, picked, self.scopes, self.rules, self.runs.picker
                )
                lost |= self._dropped(ref, then)
        return lost

    def lost_by_run(self, plan: RunPlan) -> set[Harm]:
        ref = plan.run.placement
        updated, emptied = self._before_next_approval(plan)
        lost = self._emptied(ref, emptied & self.projection.fleet.staying)
        overrides = {name for names in plan.outline.overrides.values() for name in names} if plan.outline else ()
        if updated and self._may_drop(ref, resources_of(plan, self.runs), overrides):
            then = render_run(self.hub, plan.run, plan.status, self.scopes, self.rules)
            lost |= self._dropped(ref, {cluster: then[cluster] for cluster in updated & then.keys()})
        return lost

    def stays_with_another(self, harm: Harm, placement: Ref, dropped: Collection[tuple[Ref, Harm]]) -> bool:
        """Whether another placement owns the object there. One that fails to apply it would only make it anew."""
        return any(
            harm.object in self.held(other).get(harm.where, ()) and harm.where not in self.failing(other)
            for other in self._placements_with.get(harm.object, ())
            if other != placement and (other, harm) not in dropped
        )

    def _before_next_approval(self, plan: RunPlan) -> tuple[set[str], set[str]]:
        """The clusters that the run will update, and those that it will empty, without asking anyone."""

        def asks(tasks: Iterable[StageTaskStatus]) -> bool:
            return any(task.type == APPROVAL and not is_approved(plan.run, task, self.hub) for task in tasks)

        updated: set[str] = set()
        for stage in (plan.status.stages_status or ())[plan.status.current_index :]:
            if stage.clusters or not self.rules.empty_stages_are_skipped:
                if asks(stage.before_stage_task_status):
                    return updated, set()
                updated.update(cluster.cluster_name for cluster in stage.clusters if not cluster.succeeded)
                if asks(stage.after_stage_task_status):
                    return updated, set()
        return updated, set(plan.outline.emptied if plan.outline else ())

    def _emptied(self, ref: Ref, clusters: Collection[str]) -> set[Harm]:
        held = self.held(ref) if clusters else {}
        return {Harm("lost", key, cluster) for cluster in clusters for key in held.get(cluster, ())}

    def _may_drop(self, ref: Ref, resources: Sequence[Json], overrides: Iterable[str]) -> bool:
        had = self.snapshot_data(ref)
        if not had or self.hub.placements[ref].reports_diff:
            return False
        if not had <= self._data_in(resources):
            return True
        # Where overrides work on the envelope itself, any patch may take an entry out.
        if not self.rules.overrides_reach_into_envelopes and any(map(self._is_envelope, resources)):
            return any(overrides)
        return not self._deleting_overrides.isdisjoint(overrides)

    def _dropped(self, ref: Ref, then: Mapping[str, RenderedResources]) -> set[Harm]:
        """A cluster for which the hub cannot render keeps what it has."""
        held, unknown = self.held(ref), Placement.key_for(ref)
        return {
            Harm("lost", key, cluster)
            for cluster, delivery in then.items()
            if cluster in held and not delivery.fault
            for key in held[cluster] - self.data_of(delivery)
            if key != unknown or not delivery.resources
        }

    def _held(self, ref: Ref) -> dict[str, frozenset[Key]]:
        """The objects with data that each cluster has from the placement now."""
        placement = self.export.placements.get(ref)
        if placement is None or placement.has_applied_nothing:
            return {}
        at_most = self.snapshot_data(ref)
        now = render_bindings(self.export, ref, self.scopes, self.rules) if at_most else {}
        is_exact = not placement.reports_diff
        return {
            cluster: self.data_of(each) if is_exact and not each.fault else at_most for cluster, each in now.items()
        }

    def _snapshot_data(self, ref: Ref) -> frozenset[Key]:
        """The objects with data in the snapshots that are bound. The newest stands in for one that is gone."""
        bound = {binding.spec.resource_snapshot_name for binding in self.export.bindings.get(ref, ())}
        masters = {snapshot.name: snapshot for snapshot in self.export.resource_snapshots.get(ref, ())}
        if (placement := self.export.placements.get(ref)) and placement.reports_diff:
            # It has removed nothing since it last applied, which may have been any snapshot.
            bound |= {name for name, snapshot in masters.items() if snapshot.is_master}
        found: set[Key] = set()
        for name in filter(None, bound):
            master = masters.get(name)
            resources = resources_in(master, self.export)
            if not resources and (master is None or master.spec.selected_resources):
                found.add(Placement.key_for(ref))
                resources = resources_in(self.projection.exported_master(ref), self.export)
            found |= self._data_in(resources)
        return frozenset(found)

    def _failing(self, ref: Ref) -> set[str]:
        bindings = self.export.bindings.get(ref, ())
        return {each.spec.target_cluster for each in bindings if status_of(each.status.conditions, APPLIED) == FALSE}

    def _data_of(self, delivery: RenderedResources) -> frozenset[Key]:
        return self._data_in(delivery.resources)

    def _data_in(self, resources: Iterable[Json]) -> frozenset[Key]:
        objects: list[Json] = []
        for resource in resources:
            # An envelope that cannot be unpacked has a finding of its own.
            with suppress(HubFault):
                objects += unpacked(resource) if self._is_envelope(resource) else (resource,)
        return frozenset(identify(body).key for body in objects if body.get("kind") in DATA_KINDS)

    def _is_envelope(self, resource: Json) -> bool:
        return is_envelope(resource, identify(resource), self.rules)

    @cached_property
    def _deleting_overrides(self) -> set[str]:
        """The names of the override snapshots that keep an object with data from some cluster."""
        specs = ((ref, snapshot.spec.override_spec) for ref, snapshot in self.hub.override_snapshots.items())
        return {
            str(ref)
            for ref, spec in specs
            if spec.policy and any(rule.override_type == "Delete" for rule in spec.policy.override_rules)
            if any(selector.kind in DATA_KINDS for selector in spec.selectors)
        }

    @cached_property
    def _placements_with(self) -> dict[Key, list[Ref]]:
        found: dict[Key, list[Ref]] = {}
        for ref, placement in self.export.placements.items():
            if not (placement.reports_diff or placement.deleting):
                for key in self.snapshot_data(ref):
                    found.setdefault(key, []).append(ref)
        return found
