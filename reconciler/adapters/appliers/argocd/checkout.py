"""One source of an Application, as its tool is given it."""

import posixpath
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from reconciler.adapters.appliers.argocd.spec import Source
from reconciler.adapters.appliers.context import Context
from reconciler.adapters.appliers.specs import Locate, NotBuilt, failed
from reconciler.adapters.files.documents import Document, parse_file
from reconciler.adapters.files.outcomes import unreadable
from reconciler.adapters.files.tree import Entry
from reconciler.api.yaml.limits import MAX_FILE_BYTES, MIB
from reconciler.model.codes import finding
from reconciler.model.findings import Finding, Position
from reconciler.model.manifests import Manifests

# Stands for the commit that is synced, which does not exist before the merge.
REVISION = "revision"
# As Go's os.Expand.
_VARIABLE = re.compile(r"\$(?:\{([^}]*)\}|([*#$@!?\d-]|\w+))", re.ASCII)


@dataclass(frozen=True)
class Checkout:
    context: Context
    source: Source
    # From the source's own fields.
    locate: Locate
    # None for a chart from a registry, or a path in another repository.
    folder: str | None
    project: str
    namespace: str
    # The Application's sources that have a `ref`.
    refs: Mapping[str, Source]
    # Whether it is the only source, so that its build can be put off.
    is_alone: bool
    remarks: list[Finding] = field(default_factory=list)

    def at(self, *path: str | int) -> Position:
        return self.locate(path).at

    def substitute(self, text: str, *path: str | int) -> str:
        """The text of a field with the build environment filled in. Any other variable is empty."""
        variables = {
            "$": "$",
            "ARGOCD_APP_NAME": self.context.key.name,
            "ARGOCD_APP_NAMESPACE": self.namespace,
            "ARGOCD_APP_PROJECT_NAME": self.project,
            "ARGOCD_APP_SOURCE_REPO_URL": self.source.repo_url,
            "ARGOCD_APP_SOURCE_PATH": self.source.path,
            "ARGOCD_APP_SOURCE_TARGET_REVISION": self.source.target_revision,
        }

        def value(variable: re.Match[str]) -> str:
            name = variable[1] or variable[2] or ""
            if name not in ("ARGOCD_APP_REVISION", "ARGOCD_APP_REVISION_SHORT", "ARGOCD_APP_REVISION_SHORT_8"):
                return variables.get(name, "")
            message = f"${name} changes with every commit, and so do the objects that have it; plans leave that out"
            hint = "write the value in git, so that a release is a change"
            self.remarks.append(finding("revision-in-manifests", message, hint, self.at(*path)))
            return REVISION

        return _VARIABLE.sub(value, text)


def is_applied_branch(context: Context, url: str, revision: str) -> bool:
    return context.is_this_repository(url, "" if revision == "HEAD" else revision.removeprefix("refs/heads/"))


def joined(folder: str, path: str) -> str:
    """A path of the tree. It starts with `..` if it leads outside."""
    return "" if (normal := posixpath.normpath(posixpath.join(folder, path))) == "." else normal


def file_entry(context: Context, path: str) -> Entry | None:
    return next((entry for entry in context.tree.entries(path) if entry.path == path), None)


def content_of(context: Context, entry: Entry) -> bytes:
    if entry.problem or entry.size > MAX_FILE_BYTES:
        why = entry.problem or f"it is larger than {MAX_FILE_BYTES // MIB} MiB"
        message, hint = (
            f"{entry.path} cannot be read: {why}",
            "commit it as an ordinary file, or take it out of the source",
        )
        raise NotBuilt(unreadable("refused-unreadable", message, hint, Position(entry.path)))
    return context.tree.read(entry.path)


def first_document(data: bytes, file: str) -> Document:
    """A file of settings. An empty one holds an empty mapping."""
    parsed = parse_file(data, file)
    if parsed.faults:
        raise NotBuilt(Manifests(findings=tuple(parsed.faults), unreadable=(file,)))
    return parsed.documents[0] if parsed.documents else Document({}, file, "")


def mapping_in(document: Document) -> dict[str, Any]:
    if not isinstance(document.value, dict):
        raise failed("Argo CD needs a mapping in this file", "write it as `name: value`", document.locate(()).at)
    return document.value
