"""Tells manifests from kubectl's output in the export's folder.

A uid or a status proves nothing, since people paste them. An export shows in what only a hub makes, such as a binding,
and its other files are saved in the same way as that one: as Lists, or as bare objects.
"""

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from enum import Enum, auto

from reconciler.adapters.export import stable_reader
from reconciler.adapters.export.faults import ExportFault
from reconciler.adapters.export.kubectl_output import as_utf8, read_output
from reconciler.adapters.export.stable_format import INDEX, INDEX_KIND, PART_KIND, Index
from reconciler.adapters.files.objects import read_objects
from reconciler.adapters.files.tree import Entry
from reconciler.adapters.files.tree_paths import KUSTOMIZATION_NAMES, SUFFIXES
from reconciler.api.hub import TYPES
from reconciler.api.yaml.limits import MAX_FILE_BYTES

ReadMany = Callable[[Iterable[str]], Iterator[bytes]]

_HUB_MADE = r"(Cluster)?(Resource(Override)?Snapshot|SchedulingPolicySnapshot|ResourceBinding)"
_NAMES_HUB_MADE = re.compile(rf"""kind"?: *["']?{_HUB_MADE}""".encode())
_REPORTED_CLUSTER = re.compile(rb"lastReceivedHeartbeat")
_LIST = re.compile(rb'^(items:|kind: \w*List\b)|\A\s*\{[^{\[]*("items"\s*:|"kind":\s*"\w*List")', re.MULTILINE)
# kubectl sorts keys, so its `kind: List` comes after the items.
_LIST_BY_HAND = re.compile(rb'\A((?!items).)*kind"?: *"?List\b', re.DOTALL)
_NAME, _UID = re.compile(rb'\bname"?\s*:'), re.compile(rb'\buid"?\s*:')
_HEAD = 1024


class _Form(Enum):
    OTHER = auto()
    MANIFEST = auto()
    LIST_OF_A_HUB = auto()
    OBJECTS_OF_A_HUB = auto()
    # Saved from a cluster, as a part of an export or as a manifest.
    SAVED_LIST = auto()
    SAVED_OBJECTS = auto()


def manifests_among(entries: list[Entry], read_many: ReadMany, prefix: str) -> list[str]:
    """The files of the folder `prefix` that hold Kubernetes objects and are not certainly an export."""
    sizes = {entry.path: entry.size for entry in entries if not entry.problem and may_be_manifest(entry.path)}
    if sizes.get(prefix + INDEX, MAX_FILE_BYTES) < MAX_FILE_BYTES:
        with suppress(ExportFault):
            for name in stable_reader.decode(next(read_many([prefix + INDEX])), Index).files:
                sizes.pop(prefix + name, None)
    forms = dict.fromkeys(sizes, _Form.LIST_OF_A_HUB)
    small = [path for path, size in sizes.items() if size <= MAX_FILE_BYTES]
    forms |= {path: _form(data, path) for path, data in zip(small, read_many(small), strict=True)}
    found, doubtful = set(forms.values()), {_Form.MANIFEST}
    if _Form.OBJECTS_OF_A_HUB not in found:
        doubtful |= {_Form.SAVED_OBJECTS} if _Form.LIST_OF_A_HUB in found else {_Form.SAVED_OBJECTS, _Form.SAVED_LIST}
    if _Form.SAVED_OBJECTS in doubtful & found and _Form.LIST_OF_A_HUB in found:
        forms |= dict.fromkeys(_missing_from_lists(forms, read_many), _Form.OBJECTS_OF_A_HUB)
    return [
        path
        for path, form in forms.items()
        # A List that is cut short is a damaged export.
        if form in doubtful and not (form is _Form.SAVED_LIST and _is_damaged(next(read_many([path])), path))
    ]


def _missing_from_lists(forms: dict[str, _Form], read_many: ReadMany) -> Iterator[str]:
    """The files of saved objects that complete the export: they have only KubeFleet's kinds, and none of its Lists'."""
    lists = [path for path, form in forms.items() if form in (_Form.LIST_OF_A_HUB, _Form.SAVED_LIST)]
    saved = [path for path, form in forms.items() if form is _Form.SAVED_OBJECTS]
    with suppress(ExportFault):
        listed = {stored.key.kind for data in read_many(lists) for stored in read_output(data).objects}
        for path, data in zip(saved, read_many(saved), strict=True):
            kinds = {manifest.written_key.kind for manifest in read_objects(data, path, expected=False).documents}
            if listed and kinds <= TYPES.keys() - listed and b"resourceVersion" in data:
                yield path


def may_be_manifest(path: str) -> bool:
    return path.lower().endswith(SUFFIXES) or posixpath.basename(path) in KUSTOMIZATION_NAMES


def is_manifest(data: bytes, path: str) -> bool:
    """Whether a file is a kustomization or holds Kubernetes objects, even if it cannot be parsed."""
    if posixpath.basename(path) in KUSTOMIZATION_NAMES:
        return True
    text = as_utf8(data, "ignore")
    if not (b"apiVersion" in text and b"metadata" in text):
        return False
    found = read_objects(data, path, expected=False)
    return bool(found.documents or found.unreadable)


def _form(data: bytes, path: str) -> _Form:
    """What sort of file it is. Lists can be large, and are told by their bytes."""
    text = as_utf8(data, "ignore")
    head = text[:_HEAD]
    if any(f'"{kind}"'.encode() in head for kind in (INDEX_KIND, PART_KIND)):
        return _Form.OTHER
    if _LIST.search(head):
        # An export of a few kinds has nothing else to show what it is.
        if "export" in posixpath.basename(path).lower():
            return _Form.LIST_OF_A_HUB
        by_hand = _LIST_BY_HAND.match(head)
        if _NAMES_HUB_MADE.search(text) or _REPORTED_CLUSTER.search(text) or not _NAME.search(text):
            return _Form.LIST_OF_A_HUB
        if not by_hand and (_UID.search(text) or _is_damaged(data, path)):
            return _Form.SAVED_LIST
    if not is_manifest(data, path):
        return _Form.OTHER
    found = read_objects(data, path, expected=False)
    if any(re.fullmatch(_HUB_MADE, manifest.written_key.kind) for manifest in found.documents):
        return _Form.OBJECTS_OF_A_HUB
    if found.unreadable:
        return _Form.OTHER if _NAMES_HUB_MADE.search(text) and _UID.search(text) else _Form.MANIFEST
    metadata = [manifest.body.get("metadata") for manifest in found.documents]
    is_saved = metadata and all(isinstance(meta, dict) and meta.get("uid") for meta in metadata)
    return _Form.SAVED_OBJECTS if is_saved else _Form.MANIFEST


def _is_damaged(data: bytes, path: str) -> bool:
    return bool(read_objects(data, path, expected=False).unreadable)
