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
        "A file beside the export is not read: it holds no Kubernetes objects, or has an unusual suffix.",
        "Rename or delete it.",
        Severity.WARNING,
    ),
    Code(
        "export-lacks-fields",
        "The export is in API version v1, which leaves out a field that the scheduler reads.",
        "Ask kubectl for v1beta1, or use `reconciler export`.",
        Severity.WARNING,
    ),
    Code(
        "export-holds-secret",
        "The export in the repository holds the value of a Secret.",
        "Replace it with `reconciler export`, which masks values, and rotate the Secret if it was pushed.",
        Severity.WARNING,
    ),
)
