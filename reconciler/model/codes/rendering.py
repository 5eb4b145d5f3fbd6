from reconciler.model.codes.code import Code

_SCHEDULING = (
    Code(
        "scheduler-property-unreadable",
        "The scheduler gives up on a placement: a cluster's value is no quantity, or a resource name has a dash.",
        "Use another property or a label, or correct what the cluster reports.",
    ),
    Code(
        "scheduler-policy-invalid",
        "The scheduler gives up on a placement whose policy has a bad selector, comparison or sort order.",
        "Correct the policy.",
    ),
    Code(
        "policy-snapshot-damaged",
        "A policy snapshot lacks an annotation that the scheduler needs.",
        "Edit the placement's policy, so that the hub writes a new snapshot.",
    ),
    Code(
        "binding-name-invalid",
        "The scheduler cannot name a binding, because the placement's or the cluster's name has a dot.",
        "Use names without dots.",
    ),
    Code(
        "binding-state-lost",
        "An unscheduled binding is picked again but lacks the annotation `previous-binding-state`.",
        "Annotate the binding on the hub with the state it had, `Scheduled` or `Bound`.",
    ),
    Code(
        "eviction-invalid",
        "An eviction names no usable placement, or a cluster for which the placement has not exactly one binding.",
        "Name a cluster that a PickAll or PickN `ClusterResourcePlacement` has picked.",
    ),
    Code(
        "eviction-blocked",
        "The disruption budget has no room, or the cluster has received nothing yet. The hub never tries again.",
        "Relax the budget, or add the eviction later.",
    ),
)

_PICKING = (
    Code(
        "snapshot-count-invalid",
        "A resource snapshot does not say how many parts it has.",
        "Use another snapshot index.",
    ),
    Code(
        "snapshot-group-incomplete",
        "The hub does not find all parts of a resource snapshot. For a namespaced run it never does.",
        "Export again or use another index. Split a `ResourcePlacement` that needs several parts.",
    ),
    Code("snapshot-resource-unreadable", "A resource snapshot holds something without a kind.", "Use another index."),
    Code(
        "override-cluster-missing",
        "Overrides must be picked for a cluster that has a binding but no `MemberCluster`.",
        "Wait until the scheduler has dropped the cluster.",
    ),
    Code("override-policy-missing", "An override has no policy.", "Give it at least one rule, or remove it."),
    Code("override-selector-invalid", "An override's rule has a bad label selector.", "Correct the selector."),
)

_RENDERING = (
    Code(
        "resource-snapshot-gone",
        "The resource snapshot that a cluster is to receive is no longer on the hub.",
        "Start a run with a snapshot that exists. Raise `revisionHistoryLimit` to keep more.",
    ),
    Code(
        "override-snapshot-gone",
        "An override snapshot that is listed for a cluster is no longer on the hub.",
        "Keep the override until the run has finished, or start a new run.",
    ),
    Code(
        "override-label-missing",
        "A patch uses `${MEMBER-CLUSTER-LABEL-KEY-...}` for a label that a cluster lacks.",
        "Label the cluster, or narrow the rule to the clusters that have the label.",
    ),
    Code("override-variable-unclosed", "A variable in a patch lacks its closing brace.", "Add the `}`."),
    Code(
        "patch-parent-missing",
        "A patch's path leads through something that is absent, or is neither a mapping nor a list.",
        "Add the parent in an earlier patch, or in the resource. A patch creates no parents.",
    ),
    Code("patch-key-missing", "A `replace` names a key or index that is absent.", "Use `add`, or correct the path."),
    Code("patch-remove-missing", "A `remove` names a key that is absent.", "Correct the path, or drop the patch."),
    Code(
        "patch-index-out-of-range",
        "An `add` or `remove` names a position that the list does not have.",
        "Count from 0. To append, end the path with `/-`.",
    ),
    Code(
        "patch-index-invalid",
        "An `add` or `remove` names a list's item by something other than a number.",
        "Use the item's position, counted from 0.",
    ),
    Code(
        "envelope-entry-unreadable",
        "An entry of an envelope is no object with a `kind`.",
        "Write each entry as a whole manifest.",
    ),
    Code(
        "envelope-entry-namespaced",
        "A `ClusterResourceEnvelope` holds an object with a namespace.",
        "Move the object to a `ResourceEnvelope` in that namespace.",
    ),
    Code(
        "envelope-entry-no-namespace",
        "A `ResourceEnvelope` holds an object without a namespace.",
        "Give the object the envelope's namespace, or move it to a `ClusterResourceEnvelope`.",
    ),
    Code(
        "envelope-entry-wrong-namespace",
        "A `ResourceEnvelope` holds an object of another namespace.",
        "Give the object the envelope's namespace, or move it to an envelope in its own.",
    ),
)

CODES: tuple[Code, ...] = (*_SCHEDULING, *_PICKING, *_RENDERING)
