"""KubeFleet's labels and annotations, and its other names that have no type here."""

PREFIX = "kubernetes-fleet.io/"

PARENT_PLACEMENT = PREFIX + "parent-CRP"
IS_LATEST = PREFIX + "is-latest-snapshot"
POLICY_INDEX = PREFIX + "policy-index"
RESOURCE_INDEX = PREFIX + "resource-index"
OVERRIDE_INDEX = PREFIX + "override-index"
PARENT_OVERRIDE = PREFIX + "parent-resource-override"
MEMBER_NAME = PREFIX + "member-name"
IS_LATEST_APPROVAL = PREFIX + "isLatestUpdateRunApproval"

PLACEMENT_GENERATION = PREFIX + "CRP-generation"
NUMBER_OF_CLUSTERS = PREFIX + "number-of-clusters"
RESOURCE_HASH = PREFIX + "resource-hash"
NUMBER_OF_SNAPSHOTS = PREFIX + "number-of-resource-snapshots"
SNAPSHOT_SUBINDEX = PREFIX + "subindex-of-resource-snapshot"
CHANGE_DETECTED = PREFIX + "next-resource-snapshot-candidate-detection-time"
PREVIOUS_BINDING_STATE = PREFIX + "previous-binding-state"
ENVELOPE_CONFIG_MAP = PREFIX + "envelope-configmap"

# Of the cluster properties that are read from a cluster's resource usage.
RESOURCE_PROPERTY_PREFIX = "resources." + PREFIX

CLUSTER_ENVELOPE, NAMESPACED_ENVELOPE = "ClusterResourceEnvelope", "ResourceEnvelope"
ENVELOPE_KINDS = (CLUSTER_ENVELOPE, NAMESPACED_ENVELOPE)

DELETE_STAGE = PREFIX + "deleteStage"

# Ours: with the value "notice" it marks a run that is there only to make the hub notice new content.
PURPOSE = "kubefleet-reconciler/purpose"
# Ours: on a placed object, it makes the content differ from the snapshot that it names.
SUPERSEDES = "kubefleet-reconciler/supersedes"

# With a cluster's name after it, the namespace of its Works.
MEMBER_NAMESPACE = "fleet-member-"

LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
