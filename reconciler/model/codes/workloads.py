from reconciler.model.codes.code import Code
from reconciler.model.findings import Severity

CODES: tuple[Code, ...] = (
    Code(
        "member-refuses",
        "A member would refuse an envelope's entry, the result of overrides, or a change to a fixed field.",
        "Correct the entry or the patch. An object whose fixed field must change needs a new name.",
    ),
    Code(
        "kubernetes-version-matters",
        "A workload has a field or API that only newer Kubernetes releases know, and `kubernetesVersion` is not set.",
        "Set it to the oldest release among the hub and its members.",
        Severity.WARNING,
    ),
    Code(
        "null-left-to-webhook",
        "A `ClusterResourcePlacement` that is applied server-side has a null, which only the hub's webhook removes.",
        "Give the field a value, or remove the line.",
        Severity.WARNING,
    ),
    Code(
        "scope-unknown",
        "Whether a placement ships an object depends on the scope of its kind, which neither git nor the export tells.",
        "Keep the CustomResourceDefinition in git. For a namespaced kind, write the namespace in the object's file.",
        Severity.WARNING,
    ),
    Code(
        "selector-matches-nothing",
        "A placement selects a name that nothing defines, while git has an object of a like name that nothing places.",
        "Correct the name, or add the object to git.",
        Severity.WARNING,
    ),
)
