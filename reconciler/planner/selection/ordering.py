"""The order of the objects in a resource snapshot."""

from collections.abc import Iterable

from reconciler.api.meta import Json, group_and_version
from reconciler.api.versions import HubRules

_APPLY_ORDER = """PriorityClass Namespace NetworkPolicy ResourceQuota LimitRange PodDisruptionBudget ServiceAccount
Secret ConfigMap StorageClass PersistentVolume PersistentVolumeClaim CustomResourceDefinition ClusterRole
ClusterRoleBinding Role RoleBinding Service DaemonSet Pod ReplicationController ReplicaSet Deployment
HorizontalPodAutoscaler StatefulSet Job CronJob IngressClass Ingress APIService MutatingWebhookConfiguration
ValidatingWebhookConfiguration"""
_RANKS = {kind: rank for rank, kind in enumerate(_APPLY_ORDER.split())}
_OLD_ORDER = "Namespace CustomResourceDefinition ConfigMap Secret PersistentVolumeClaim"
_OLD_RANKS = {kind: rank for rank, kind in enumerate(_OLD_ORDER.split())}


def in_hub_order(resources: Iterable[Json], rules: HubRules) -> tuple[Json, ...]:
    ranks = _RANKS if rules.resources_in_apply_order else _OLD_RANKS

    def by_type(body: Json) -> tuple[int, str]:
        if body["kind"] in ranks:
            return ranks[body["kind"]], body["apiVersion"]
        return len(ranks), "{}/{}, Kind={}".format(*group_and_version(body["apiVersion"]), body["kind"])

    def by_name(body: Json) -> str:
        return f"{body['metadata'].get('namespace', '')}/{body['metadata'].get('name', '')}"

    return tuple(sorted(sorted(resources, key=by_name, reverse=not rules.resources_in_apply_order), key=by_type))
