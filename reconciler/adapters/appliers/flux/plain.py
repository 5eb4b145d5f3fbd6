"""What kustomize makes of kustomizations that only list files and folders, worked out without it."""

import posixpath
import re
from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache
from typing import Any

from reconciler.adapters.appliers.specs import failed
from reconciler.adapters.files.documents import Document, parse_file
from reconciler.adapters.files.objects import read_objects
from reconciler.adapters.files.outcomes import combined
from reconciler.adapters.files.tree import Tree
from reconciler.adapters.files.tree_paths import KUSTOMIZATION_NAMES
from reconciler.api.meta import Json, dig
from reconciler.api.yaml.limits import MAX_DEPTH, MAX_FILE_BYTES
from reconciler.model.findings import FieldPath, Position
from reconciler.model.manifests import Manifest, Manifests

_HEADER = {"apiVersion": "kustomize.config.k8s.io/v1beta1", "kind": "Kustomization"}
# kustomize reads YAML 1.2, in which these are text and a date is a time.
_OLD_BOOLEANS = ("y", "yes", "on", "n", "no", "off")
_RETYPED = re.compile(rb"[\s\[{,](?:y|yes|on|n|no|off|\d{4}-\d\d-\d\d)[ \t]*[\r\n,\]}#]", re.IGNORECASE)
_DATE = re.compile(r"\d{4}-\d\d-\d\d")


def kustomization_in(tree: Tree, folder: str) -> str | None:
    files = (posixpath.join(folder, name) for name in KUSTOMIZATION_NAMES)
    return next((file for file in files if is_readable(tree, file)), None)


def is_readable(tree: Tree, file: str) -> bool:
    entry = next(iter(tree.entries(file)), None)
    return entry is not None and entry.path == file and not entry.problem and entry.size <= MAX_FILE_BYTES


@lru_cache(maxsize=1 << 12)
def parse_kustomization(data: bytes, file: str) -> Document:
    parsed = parse_file(data, file)
    document = parsed.documents[0] if parsed.documents else Document({}, file, "")
    if parsed.faults:
        raise failed(parsed.faults[0].message, parsed.faults[0].hint, parsed.faults[0].at or Position(file))
    if not isinstance(document.value, dict):
        raise failed("the kustomization is no mapping", "list the manifests under `resources:`", Position(file, 1))
    return document


def listed_files(tree: Tree, folder: str, kustomization: Json, trail: tuple[str, ...] = ()) -> list[str] | None:
    """The files that a kustomization leads to. None if it does more than list them, or is at fault."""
    resources = kustomization.get("resources") or []
    others = {name: value for name, value in kustomization.items() if name != "resources"}
    if any(name not in _HEADER or value != _HEADER[name] for name, value in others.items()):
        return None
    if not isinstance(resources, list) or (trail and not resources) or len(trail) > MAX_DEPTH:
        return None
    files = []
    for resource in resources:
        path = posixpath.normpath(posixpath.join(folder, str(resource)))
        if path.startswith(("/", "..")):
            return None
        if is_readable(tree, path):
            files.append(path)
        elif base := kustomization_in(tree, path):
            # kustomize refuses a base that holds a kustomization which leads to it.
            is_circular = any(f"{above}/".startswith(f"{path}/") for above in (*trail, folder))
            inner = parse_kustomization(tree.read(base), base).value
            if is_circular or (more := listed_files(tree, path, inner, (*trail, folder))) is None:
                return None
            files += more
        else:
            return None
    return files


def read_files(tree: Tree, files: Iterable[str]) -> Manifests:
    return _read_together(tuple((tree.read(file), file) for file in files))


@lru_cache(maxsize=1 << 12)
def _read_together(files: tuple[tuple[bytes, str], ...]) -> Manifests:
    whole = combined([read_file(*file) for file in files])
    seen: dict[str, Manifest] = {}
    for manifest in whole.documents:
        body = manifest.body
        name, namespace = dig(body, "metadata", "name"), dig(body, "metadata", "namespace") or "default"
        if not name:
            raise failed("kustomize needs every object to have a name", "set metadata.name", manifest.at("metadata"))
        if (identity := repr((body["apiVersion"], body["kind"], namespace, name))) in seen:
            message = f"kustomize refuses {body['kind']} {name} a second time; it is also in {seen[identity].file}"
            raise failed(message, "keep one definition", manifest.at("metadata", "name"))
        seen[identity] = manifest
    local = ("metadata", "annotations", "config.kubernetes.io/local-config")
    return replace(
        whole, documents=tuple(each for each in whole.documents if dig(each.body, *local) in (None, "false"))
    )


@lru_cache(maxsize=1 << 14)
def read_file(data: bytes, file: str) -> Manifests:
    """A file's objects as kustomize reads them. Raises NotBuilt for YAML that holds something else."""
    manifests = read_objects(data, file, expected=True)
    if manifests.skipped and (stray := [each for each in parse_file(data, file).documents if each.value]):
        hint = "move it out of the folder, add it to .sourceignore, or list the manifests in a kustomization.yaml"
        raise failed("this is no Kubernetes object, so Flux's build fails", hint, stray[0].locate(()).at)
    lines = data.split(b"\n") if _RETYPED.search(data + b"\n") else None
    return replace(manifests, documents=tuple(_as_kustomize_reads(each, lines) for each in manifests.documents))


def _as_kustomize_reads(manifest: Manifest, lines: list[bytes] | None) -> Manifest:
    def retyped(value: Any, path: FieldPath) -> Any:
        if isinstance(value, dict):
            return {name: retyped(item, (*path, name)) for name, item in value.items()}
        if isinstance(value, list):
            return [retyped(item, (*path, index)) for index, item in enumerate(value)]
        if isinstance(value, bool) and (text := manifest.locate(path).text or "").lower() in _OLD_BOOLEANS:
            return text
        if isinstance(value, str) and _DATE.fullmatch(value) and path[:2] != ("metadata", "annotations"):
            at = manifest.at(*path)
            line = b"".join((lines or [])[at.line - 1 : at.line]).decode(errors="replace")
            return f"{value}T00:00:00Z" if line[at.column - 1 :].startswith(value) else value
        return value

    body = retyped(manifest.body, ()) if lines else manifest.body
    metadata = body.get("metadata")
    if isinstance(metadata, dict) and isinstance(notes := metadata.get("annotations", ()), dict | None):
        texts = {
            name: value if isinstance(value, str) else manifest.locate(("metadata", "annotations", name)).text or ""
            for name, value in (notes or {}).items()
        }
        others = {name: value for name, value in metadata.items() if name != "annotations"}
        body = {**body, "metadata": {**others, "annotations": texts} if texts else others}
    return manifest if body == manifest.body else replace(manifest, body=body)
