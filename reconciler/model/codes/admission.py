from reconciler.model.codes.code import Code
from reconciler.model.findings import Severity

CODES: tuple[Code, ...] = (
    Code(
        "refused-kind",
        "The hub does not serve this kind in this API group and version.",
        "Correct `kind` or `apiVersion`, or set `hubVersion` to the hub's release.",
    ),
    Code("refused-name", "A name or namespace is missing, too long or not valid.", "Rename the object."),
    Code(
        "refused-label",
        "A label or annotation has a key or value that Kubernetes does not allow.",
        "Use letters, digits, `-`, `_` and `.`; free text belongs in an annotation's value.",
    ),
    Code("refused-duplicate", "One object is defined more than once.", "Keep one definition."),
    Code(
        "refused-unknown-field",
        "The kind has no such field, at least not in this API version or on this hub.",
        "Correct the spelling or the indentation.",
    ),
    Code("refused-missing-field", "A required field is absent or null.", "Add it."),
    Code(
        "refused-type",
        "A value has the wrong type, often because YAML reads `no` as a boolean or `1.10` as a number.",
        "Quote text; leave numbers unquoted.",
    ),
    Code(
        "refused-value",
        "A value is not one of the choices, is out of range or has the wrong form.",
        "Use a value that the message names.",
    ),
    Code(
        "refused-selector",
        "A resource, label or cluster selector is not valid, or selects a kind that this object cannot.",
        "Correct the selector.",
    ),
    Code(
        "refused-policy",
        "A scheduling policy has a field that its `placementType` forbids, or lacks one that it needs.",
        "Change the field or the type.",
    ),
    Code(
        "refused-property",
        "A property selector or sorter has a bad name, operator or value, or contradicts itself.",
        "Give each expression a known operator and one quantity.",
    ),
    Code("refused-toleration", "A toleration is not valid, or is listed twice.", "Correct or remove it."),
    Code("refused-taint", "A member cluster's taint is not valid, or is listed twice.", "Correct or remove it."),
    Code(
        "refused-strategy",
        "A placement's `strategy` has settings that do not go together, or a negative number.",
        "Remove the setting. One that the hub filled in needs an explicit `null`.",
    ),
    Code(
        "refused-task",
        "A stage's task does not fit its type or its place.",
        "Give a `TimedWait` a `waitTime` and put it after a stage; give an `Approval` none.",
    ),
    Code(
        "refused-override",
        "An override selects an object that another one has, is past the limit of 100, or has the wrong scope.",
        "Merge the overrides.",
    ),
    Code(
        "refused-patch",
        "An override rule's patches do not fit its type, or a path is not allowed.",
        "Patch only content, labels and annotations, with a path such as `/spec/replicas`.",
    ),
    Code(
        "refused-eviction",
        "The eviction's placement is `PickFixed`, or is being deleted.",
        "Edit the placement's `clusterNames` instead.",
    ),
    Code(
        "refused-budget",
        "A disruption budget sets both limits, or one that a `PickAll` placement does not allow.",
        "Use `minAvailable` with a number.",
    ),
    Code(
        "refused-update",
        "The hub has this object and does not allow this change to it.",
        "Put the old value back, and add an object with a new name.",
    ),
    Code(
        "refused-workload",
        "The hub does not let anyone create Pods or ReplicaSets.",
        "Wrap the object in an envelope, or set `enableWorkload` if the hub agent has that flag.",
    ),
    Code(
        "override-handover",
        "One override takes an object over from another in a single change, which works in only one order.",
        "Give the object up in one change and select it in a later one.",
    ),
    Code(
        "placement-unchecked",
        "A `ResourcePlacement` has a fault for which the hub would refuse a `ClusterResourcePlacement`.",
        "Correct it: the hub stores it, but its controllers may fail on it or ignore the setting.",
        Severity.WARNING,
    ),
    Code(
        "label-without-value",
        "An entry of `matchLabels` is null. The hub drops it, so the selector matches more than it seems to.",
        'Give it a value; `""` is the empty one.',
        Severity.WARNING,
    ),
    Code(
        "hub-made-object",
        "Git holds a snapshot, binding, approval request or other object that the hub makes itself.",
        "Remove it from the manifests. If it was applied, first exempt it from pruning, or the hub loses its own.",
        Severity.WARNING,
    ),
    Code(
        "guard-rail",
        "A member cluster gains its first `fleet.azure.com` annotation or loses its last, which the guard rail bars.",
        "Leave these annotations as the hub has them.",
        Severity.WARNING,
    ),
    Code(
        "kind-unknown",
        "A placement selects a kind that is neither built in nor defined in git. The hub refuses it unless it has it.",
        "Keep the kind's CustomResourceDefinition in git.",
        Severity.NOTE,
    ),
    Code(
        "owner-unknown",
        "A member cluster has labels or taints beyond its manifest, and the export does not say who set them.",
        "List them in git, or use `plan --base`, which sees what a change removes.",
        Severity.NOTE,
    ),
)
