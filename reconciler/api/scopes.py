"""Whether a kind is namespaced: a built-in table, then the CRDs in git."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from reconciler.api.meta import CLUSTER_GROUP, PLACEMENT_GROUP, api_version

# For each API group: its cluster-scoped kinds, then its namespaced ones.
_GROUPS = {
    "": (
        "ComponentStatus Namespace Node PersistentVolume",
        "Binding ConfigMap Endpoints Event LimitRange PersistentVolumeClaim Pod PodTemplate ReplicationController "
        "ResourceQuota Secret Service ServiceAccount",
    ),
    "admissionregistration.k8s.io": (
        "MutatingAdmissionPolicy MutatingAdmissionPolicyBinding MutatingWebhookConfiguration "
        "ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding ValidatingWebhookConfiguration",
        "",
    ),
    "apiextensions.k8s.io": ("CustomResourceDefinition", ""),
    "apiregistration.k8s.io": ("APIService", ""),
    "apps": ("", "ControllerRevision DaemonSet Deployment ReplicaSet StatefulSet"),
    "autoscaling": ("", "HorizontalPodAutoscaler"),
    "batch": ("", "CronJob Job"),
    "certificates.k8s.io": ("CertificateSigningRequest ClusterTrustBundle", "PodCertificateRequest"),
    "coordination.k8s.io": ("", "Lease LeaseCandidate"),
    "discovery.k8s.io": ("", "EndpointSlice"),
    "events.k8s.io": ("", "Event"),
    "flowcontrol.apiserver.k8s.io": ("FlowSchema PriorityLevelConfiguration", ""),
    "networking.k8s.io": ("IPAddress IngressClass ServiceCIDR", "Ingress NetworkPolicy"),
    "node.k8s.io": ("RuntimeClass", ""),
    "policy": ("", "PodDisruptionBudget"),
    "rbac.authorization.k8s.io": ("ClusterRole ClusterRoleBinding", "Role RoleBinding"),
    "resource.k8s.io": ("DeviceClass DeviceTaintRule ResourceSlice", "ResourceClaim ResourceClaimTemplate"),
    "scheduling.k8s.io": ("PriorityClass", "Workload"),
    "storage.k8s.io": ("CSIDriver CSINode StorageClass VolumeAttachment VolumeAttributesClass", "CSIStorageCapacity"),
    CLUSTER_GROUP: ("MemberCluster", "InternalMemberCluster"),
    PLACEMENT_GROUP: (
        "AppliedWork ClusterApprovalRequest ClusterResourceBinding ClusterResourceEnvelope ClusterResourceOverride "
        "ClusterResourceOverrideSnapshot ClusterResourcePlacement ClusterResourcePlacementDisruptionBudget "
        "ClusterResourcePlacementEviction ClusterResourceSnapshot ClusterSchedulingPolicySnapshot "
        "ClusterStagedUpdateRun ClusterStagedUpdateStrategy",
        "ApprovalRequest ClusterResourcePlacementStatus ResourceBinding ResourceEnvelope ResourceOverride "
        "ResourceOverrideSnapshot ResourcePlacement ResourceSnapshot SchedulingPolicySnapshot StagedUpdateRun "
        "StagedUpdateStrategy Work",
    ),
}
BUILT_IN: dict[tuple[str, str], bool] = {
    (group, kind): bool(namespaced)
    for group, scopes in _GROUPS.items()
    for namespaced, kinds in enumerate(scopes)
    for kind in kinds.split()
}
# Groups whose other versions Kubernetes has removed. The rest gain and lose versions from release to release.
SETTLED_VERSIONS = {
    "": ("v1",),
    "apiextensions.k8s.io": ("v1",),
    "apiregistration.k8s.io": ("v1",),
    "apps": ("v1",),
    "autoscaling": ("v2", "v1"),
    "batch": ("v1",),
    "discovery.k8s.io": ("v1",),
    "policy": ("v1",),
    "rbac.authorization.k8s.io": ("v1",),
}


@dataclass(frozen=True)
class Scopes:
    # (group, kind) to whether it is namespaced.
    custom: Mapping[tuple[str, str], bool] = field(default_factory=dict)

    def is_namespaced(self, group: str, kind: str) -> bool | None:
        """None for a kind that we have not heard of."""
        return BUILT_IN.get((group, kind), self.custom.get((group, kind)))

    def cannot_exist(self, group: str, kind: str) -> bool:
        """True for a kind that its built-in group does not have. Other unknown kinds may have a CRD on the hub."""
        # A CRD's group has a dot in it.
        return (group in _GROUPS or "." not in group) and self.is_namespaced(group, kind) is None


def is_listed(group: str, version: str, kind: str, entries: Iterable[str]) -> bool:
    """In a hub agent's flag: GROUP, GROUP/VERSION, GROUP/VERSION/KIND,KIND or, for the core group, v1/KIND,KIND."""
    served = api_version(group, version)
    for entry in filter(None, (part for each in entries for part in each.split(";"))):
        head, _, kinds = entry.rpartition("/")
        if entry == group or (group and entry == served) or (head == served and kind in kinds.split(",")):
            return True
    return False
