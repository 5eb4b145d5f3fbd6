from reconciler.model.codes.code import Code
from reconciler.model.findings import Severity

_AGAIN = "Export again, with `reconciler export` or `kubectl get … -o json`."

CODES: tuple[Code, ...] = (
    Code("export-empty", "A file of the export is empty, as a failed `kubectl get` leaves it.", _AGAIN),
    Code("export-truncated", "A file of the export stops before its end, or one of its files is gone.", _AGAIN),
    Code("export-is-table", "A file of the export is kubectl's table or a list of names.", "Add `-o json`."),
    Code("export-unreadable", "A file or an object of the export is not as kubectl or `export` writes it.", _AGAIN),
    Code(
        "export-too-large",
        "A file of the export is past a limit on size, nesting or aliases.",
        "Use JSON, one file for each kind, or `reconciler export`.",
    ),
    Code(
        "export-conflict",
        "The export holds one object twice with different content, or is two exports in one folder.",
        "Delete the older file.",
    ),
    Code(
        "export-file-skipped",
        "A file beside the export is not read: it holds no Kubernetes objects, or has an unusual suffix. "
        "A warning, unless it has objects that the export lacks.",
        "Rename or delete it.",
    ),
    Code(
        "export-lacks-fields",
        "The export is in API version v1, which leaves out a field that the scheduler reads.",
        "Ask kubectl for v1beta1, or use `reconciler export`.",
        Severity.WARNING,
    ),
    Code(
        "export-kind-unseen",
        "kubectl's export does not show that a kind was listed, and the change would do harm if the hub had one.",
        "Use `reconciler export`, or add the List that the finding names to the export.",
        Severity.WARNING,
    ),
    Code(
        "hub-version-wrong",
        "The export rules out the KubeFleet version that is set.",
        "Remove `hubVersion`, so that the export tells it.",
        Severity.WARNING,
    ),
    Code(
        "hub-version-matters",
        "The export allows a version with another answer. A warning, unless a wrong `hubVersion` hides a finding.",
        "Use `reconciler export`, or correct `hubVersion`.",
    ),
    Code(
        "export-holds-secret",
        "Git tracks an export with credentials in the clear. For an untracked one, `validate` gives a warning.",
        "Remove it or record a masked one, and rotate what `reconciler validate --history` lists.",
    ),
    Code(
        "export-held-secret",
        "A commit put an export with a credential into git. Only `validate --history` looks.",
        "Rotate the credential.",
    ),
)
