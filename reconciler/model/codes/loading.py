from reconciler.model.codes.code import Code
from reconciler.model.findings import Severity

CODES: tuple[Code, ...] = (
    Code(
        "refused-syntax",
        "The file is not YAML or JSON that kubectl reads in full, or it has an unresolved merge conflict.",
        "Correct the line. If the file is no manifest, list it under `ignore`.",
    ),
    Code(
        "refused-encoding",
        "The file is neither UTF-8 nor UTF-16 with a byte order mark, or it has a control character.",
        "Save it as UTF-8.",
    ),
    Code(
        "refused-not-an-object",
        "A document among manifests is no mapping, or lacks `apiVersion` or `kind`.",
        "Add what is missing, or remove a stray `---`.",
    ),
    Code(
        "refused-unreadable",
        "A manifest's content is not there: a Git LFS pointer, a submodule, or a link that leads outside or nowhere.",
        "Commit the file itself, or list it under `ignore`.",
    ),
    Code(
        "refused-over-limit",
        "The file is past a limit on size, nesting or alias expansion.",
        "Split or flatten it, or list it under `ignore`.",
    ),
    Code(
        "duplicate-key",
        "A mapping has the same key twice. kubectl keeps the last and says nothing.",
        "Keep one, or put `---` between two objects.",
    ),
    Code(
        "merge-overrides-key",
        "A key stands before a `<<` that also sets it. kubectl takes the merged value.",
        "Move `<<` to the top of the mapping.",
        Severity.WARNING,
    ),
    Code(
        "repeated-merge",
        "A mapping has `<<` twice. kubectl lets the later one win, and other tools refuse the file.",
        "Write `<<: [*first, *second]`.",
        Severity.WARNING,
    ),
)
