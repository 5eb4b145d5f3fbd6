"""The Kubernetes objects in one file."""

import posixpath
import re
from collections.abc import Iterator
from functools import partial
from typing import Any

from reconciler.adapters.files.documents import Document, parse_file, too_many
from reconciler.adapters.files.outcomes import skipped, unreadable
from reconciler.adapters.files.text import decode
from reconciler.adapters.files.tree_paths import KUSTOMIZATION_NAMES
from reconciler.api.meta import group_and_version
from reconciler.api.scopes import BUILT_IN
from reconciler.api.yaml.limits import MAX_DOCUMENTS, MAX_FAULTS
from reconciler.model.codes import finding
from reconciler.model.findings import FieldPath, Finding, Position
from reconciler.model.manifests import Manifest, Manifests, Spot

# Tools whose own settings have an apiVersion and a kind, but which no cluster stores.
_TOOL_API = re.compile(
    r"([\w.]+\.config\.k8s\.io|(audit|kubeadm)\.k8s\.io|kind\.x-k8s\.io|(cli|chainsaw)\.kyverno\.io"
    r"|(k3d|eksctl|backstage)\.io|(kpt|kuttl|score)\.dev|skaffold)/"
)
# What `generator > file 2>&1` or a failed download leaves behind. It is valid YAML.
_ERROR_MESSAGE = re.compile(r"\s*(error\b[^:\n]*|[45]\d\d): +\S", re.IGNORECASE)
_BUILT_IN_GROUPS = {group for group, _ in BUILT_IN}
_SIGNS_OF_MANIFESTS = re.compile(r"""kubernetes-fleet\.io/v|(^|[{,])[ \t-]*["']?apiVersion["']?[ \t]*:""", re.MULTILINE)


def read_objects(data: bytes, file: str, *, expected: bool) -> Manifests:
    """The objects in a file. If `expected`, it stands where manifests belong, so it must parse whatever it holds."""
    parsed = parse_file(data, file)
    values = (document.value for document in parsed.documents)
    if not any(_resembles_object(value) and (expected or not _is_settings(value)) for value in values):
        text = decode(data, "replace")
        if expected and _ERROR_MESSAGE.match(text):
            hint = "run the command that writes the file again, and check that it succeeds"
            return unreadable("refused-not-an-object", "the file holds an error message", hint, Position(file, 1))
        if not parsed.faults and not (
            expected and any(isinstance(document.value, str) for document in parsed.documents)
        ):
            if _is_misnamed_kustomization(file, parsed.documents):
                message = "kustomize does not read a file of this name, so its patches and bases would be applied as is"
                return unreadable("kustomize-failed", message, "rename it to kustomization.yaml", Position(file, 1))
            warnings = (emptied(file),) if expected and not text.strip() else ()
            return skipped(file, "holds no Kubernetes objects", *warnings)
        hidden = any(fault.code in ("refused-unreadable", "refused-over-limit") for fault in parsed.faults)
        if not (expected or hidden or _SIGNS_OF_MANIFESTS.search(text.replace("\0", ""))):
            return skipped(file, "cannot be parsed, and names no Kubernetes API")
    documents: list[Manifest] = []
    faults = list(parsed.faults)
    for found in (item for document in parsed.documents for item in _objects(document, document.value, ())):
        if len(documents) == MAX_DOCUMENTS:
            return Manifests(findings=(parsed.finding(too_many()),), unreadable=(file,))
        if isinstance(found, Manifest):
            documents.append(found)
        elif len(faults) < MAX_FAULTS:
            faults.append(found)
        else:
            break
    # With a repeated key, as when `---` is missing, a whole object may have been dropped.
    lossy = faults or any(remark.code == "duplicate-key" for remark in parsed.remarks)
    return Manifests(tuple(documents), (*faults, *parsed.remarks), (file,) if lossy else ())


def emptied(file: str) -> Finding:
    """The finding for an empty file, as a failed `generator > file` leaves it. The applier would prune."""
    message = "the file is empty, so whatever it held counts as deleted"
    return finding("empty-file", message, "restore its content, or delete it", Position(file, 1))


def _is_misnamed_kustomization(file: str, documents: list[Document]) -> bool:
    name = posixpath.basename(file)
    return bool(documents) and name not in KUSTOMIZATION_NAMES and name.lower() in KUSTOMIZATION_NAMES


def _is_settings(value: Any) -> bool:
    """Whether it is an unknown tool's settings: an API of its own, and fields that no object has."""
    if not (isinstance(value, dict) and isinstance(api_version := value.get("apiVersion"), str) and len(value) > 2):
        return False
    is_foreign = "fleet" not in api_version and group_and_version(api_version)[0] not in _BUILT_IN_GROUPS
    return is_foreign and value.keys().isdisjoint(("metadata", "spec", "items"))


def _resembles_object(value: Any) -> bool:
    """Whether it is an object, even with a part missing or misspelled, which must not pass for foreign YAML."""
    if isinstance(value, list):
        return any(isinstance(item, dict) and "apiVersion" in item and "kind" in item for item in value)
    if not isinstance(value, dict):
        return isinstance(value, str) and "apiVersion:" in value
    api_version, kind = value.get("apiVersion"), value.get("kind")
    if isinstance(api_version, str):
        return not _TOOL_API.match(api_version) and (api_version, kind) != ("v1", "Config")
    if len(value) == 1:
        return "apiVersion" in value or "kind" in value  # Cut short.
    # A chart's values often have a `kind`, and none of the others.
    parts = {"apiversion", "kind", "metadata", "spec", "items"}.intersection(map(str.lower, value))
    return len(parts) > 1 and ("metadata" in parts or (str(kind)[:1].isupper() and "kind" in parts))


def _objects(document: Document, value: Any, path: FieldPath) -> Iterator[Manifest | Finding]:
    def refused(message: str, hint: str, *field: str) -> Finding:
        return finding("refused-not-an-object", message, hint, document.locate((*path, *field)).at)

    if not isinstance(value, dict):
        hint = "write each object as a mapping with apiVersion and kind, with `---` between them or in a `kind: List`"
        yield refused(f"this is {'a list' if isinstance(value, list) else 'a single value'}, not an object", hint)
    elif lacking := [name for name in ("apiVersion", "kind") if not (value.get(name) and isinstance(value[name], str))]:
        hint = "an object needs both, spelled exactly so; look for a stray `---`, or list the file under `ignore`"
        yield refused(f"this object has no {' and no '.join(lacking)}", hint, lacking[0])
    elif "items" not in value:
        yield Manifest(value, document.file, partial(_locate_below, document, path) if path else document.locate)
    elif path:
        yield refused("kubectl cannot read a list inside a list", "move these items to the outer list", "items")
    elif not isinstance(value["items"], list | None):
        yield refused("`items` is not a list", "start each item with `- `", "items")
    elif not value["items"] and not value["kind"].endswith("List"):
        yield refused("kubectl takes an object with `items` for a list, and applies nothing", "remove `items`", "items")
    else:
        for index, item in enumerate(value["items"] or ()):
            if isinstance(item, dict) and not item.get("kind") and not item.get("apiVersion"):
                item = {**item, "apiVersion": value["apiVersion"], "kind": value["kind"].removesuffix("List")}
            yield from _objects(document, item, ("items", index))


def _locate_below(document: Document, above: FieldPath, path: FieldPath) -> Spot:
    return document.locate((*above, *path))
