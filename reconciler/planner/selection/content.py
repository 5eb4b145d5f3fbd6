"""A placement's content after the change, compared with its newest snapshot."""

from collections.abc import Iterable

from reconciler.api.masked_values import masks_in, value_at
from reconciler.api.meta import Json, group_and_version
from reconciler.api.placements import Placement
from reconciler.api.scopes import Scopes
from reconciler.api.secrets.marks import holds_mask
from reconciler.api.snapshots import ResourceSnapshot
from reconciler.api.versions import HubRules
from reconciler.model.plan import Content, ContentState
from reconciler.planner.selection.selection import select
from reconciler.planner.selection.workloads import Objects, Workloads

_APPLY_ORDER = """PriorityClass Namespace NetworkPolicy ResourceQuota LimitRange PodDisruptionBudget ServiceAccount
Secret ConfigMap StorageClass PersistentVolume PersistentVolumeClaim CustomResourceDefinition ClusterRole
ClusterRoleBinding Role RoleBinding Service DaemonSet Pod ReplicationController ReplicaSet Deployment
HorizontalPodAutoscaler StatefulSet Job CronJob IngressClass Ingress APIService MutatingWebhookConfiguration
ValidatingWebhookConfiguration"""
_RANKS = {kind: rank for rank, kind in enumerate(_APPLY_ORDER.split())}
_OLD_ORDER = "Namespace CustomResourceDefinition ConfigMap Secret PersistentVolumeClaim"
_OLD_RANKS = {kind: rank for rank, kind in enumerate(_OLD_ORDER.split())}


def content_of(
    placement: Placement, newest: ResourceSnapshot | None, held: tuple[Json, ...], git: Workloads, scopes: Scopes
) -> Content:
    """The placement's content. `held` is its newest snapshot's. Raises HubFault for invalid selectors."""
    objects = Objects(git, held, str(newest.ref) if newest else "")
    selected = select(placement, objects, scopes)
    from_git = [key for key in selected if key in git.bodies]
    changed = sorted(key for key in selected.keys() | objects.held if selected.get(key) is not objects.held.get(key))
    if newest is None:
        state = ContentState.FIRST if from_git else ContentState.UNKNOWN
    elif changed:
        state = ContentState.CHANGED
    else:
        # A Namespace in git says nothing of what is in it.
        known = any(key.kind != "Namespace" for key in from_git) or (from_git and len(from_git) == len(selected))
        state = ContentState.UNCHANGED if known else ContentState.UNKNOWN
    masked = sorted(key for key in from_git if _sets_masked_value(git.stored(key), selected[key]))
    resources = in_hub_order(selected.values(), git.settings.rules) if changed else held
    return Content(state, resources, tuple(changed), tuple(masked))


def _sets_masked_value(wanted: Json, held: Json) -> bool:
    return holds_mask(held) and any(value_at(wanted, path) is not None for path, _ in masks_in(held))


def in_hub_order(resources: Iterable[Json], rules: HubRules) -> tuple[Json, ...]:
    """The objects in the order that they have in a resource snapshot."""
    ranks = _RANKS if rules.resources_in_apply_order else _OLD_RANKS

    def by_type(body: Json) -> tuple[int, str]:
        if body["kind"] in ranks:
            return ranks[body["kind"]], body["apiVersion"]
        return len(ranks), "{}/{}, Kind={}".format(*group_and_version(body["apiVersion"]), body["kind"])

    def by_name(body: Json) -> str:
        return f"{body['metadata'].get('namespace', '')}/{body['metadata'].get('name', '')}"

    return tuple(sorted(sorted(resources, key=by_name, reverse=not rules.resources_in_apply_order), key=by_type))
