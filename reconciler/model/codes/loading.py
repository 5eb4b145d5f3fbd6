from reconciler.model.codes.code import Code
from reconciler.model.findings import Severity

MISSING_PROGRAM = ("kustomize-missing", "helm-missing")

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
        "manifests-missing",
        "The folder that `paths.manifests` names has no files.",
        "Correct the setting. A folder that is meant to be empty needs a file such as `.gitkeep`.",
    ),
    Code(
        "kustomize-missing",
        "A folder has a kustomization, and neither `kustomize` nor `kubectl` is installed.",
        "Install one, or pipe the built manifests to `--manifests -`.",
    ),
    Code(
        "kustomize-failed",
        "A kustomization does not build, or needs something that is not in the repository.",
        "Mend what `kustomize build` reports. List the places of remote bases under `remoteSources`.",
    ),
    Code(
        "helm-missing",
        "A chart has to be rendered, and `helm` is not installed.",
        "Install Helm 3 or 4.",
    ),
    Code(
        "helm-failed",
        "A chart does not render with its values, or needs something that is not in the repository.",
        "Mend what the message names.",
    ),
    Code(
        "remote-failed",
        "A remote chart or base that the settings allow cannot be fetched.",
        "Check its address and version, and this machine's access to it.",
    ),
    Code(
        "chart-not-repeatable",
        "A chart renders differently each time, as with `randAlphaNum` or `now`. Those parts are not compared.",
        "Give the fields fixed values.",
        Severity.WARNING,
    ),
    Code(
        "kustomize-overlap",
        "Two overlays yield the same object from one base, so they cannot both be meant for this hub.",
        "Set `paths.manifests` to one overlay, or list the others under `ignore`.",
    ),
    Code(
        "not-in-kustomization",
        "A manifest lies in a kustomization's folder, but is not listed, so it is never applied.",
        "Add it to `resources`, or list it under `ignore`.",
        Severity.WARNING,
    ),
    Code(
        "chart-not-rendered",
        "A Helm chart has KubeFleet objects. Charts are skipped, so the plan lacks them.",
        "Pipe `helm template` to `--manifests -`, or commit its output.",
        Severity.WARNING,
    ),
    Code(
        "file-not-read",
        "A file in the manifests folder names a KubeFleet API, but is not named `.yaml`, `.yml` or `.json`.",
        "Rename it, commit what it renders to, or list it under `ignore`.",
        Severity.WARNING,
    ),
    Code(
        "empty-file",
        "A file in the manifests folder is empty, as a failed generator leaves it. What it held counts as deleted.",
        "Restore its content, or delete it.",
        Severity.WARNING,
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
