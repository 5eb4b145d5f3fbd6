"""The commits in which people added a run to the manifests, changed it or took it out."""

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from reconciler.adapters.files.objects import read_objects
from reconciler.adapters.files.tree_paths import KUSTOMIZATION_NAMES
from reconciler.adapters.git.log import Commit, changes, contents, pathspec
from reconciler.adapters.git.repository import Repository
from reconciler.api.meta import Ref
from reconciler.api.runs import Run
from reconciler.operations.audit.trail import Trail

SPEC_FIELDS = ("placementName", "resourceSnapshotIndex", "stagedRolloutStrategyName")
# A run as it is written: its kind, namespace and name.
Written = tuple[str, str, str]


class Spec(NamedTuple):
    state: str
    # The values of SPEC_FIELDS.
    rest: tuple[str, ...]


_Runs = dict[Written, Spec]


class Edit(NamedTuple):
    commit: Commit
    # None where the manifests do not have the run.
    before: Spec | None
    after: Spec | None

    @property
    def changes_spec(self) -> bool:
        return self.before is not None and self.after is not None and self.before.rest != self.after.rest


def edits(trail: Trail, tip: str, name: str = "") -> dict[Written, list[Edit]]:
    """For the runs of one name, or for all. A move from one file to another is no edit."""
    repository, paths = trail.repository, trail.config.paths
    folder = pathspec(repository, paths.manifests)
    files = repository.text("ls-tree", "-r", "-z", "--name-only", tip, folder).split("\0")[:-1]
    found = _edits_in(repository, tip, [folder], name) if files else {}
    # A kustomization can take its runs from a base anywhere in the tree.
    if not files or any(file.rpartition("/")[2] in KUSTOMIZATION_NAMES for file in files):
        others = (pathspec(repository, path, exclude=True) for path in (paths.hub, paths.status))
        found = _edits_in(repository, tip, [pathspec(repository, "."), *others], name) | found
    return found


def _edits_in(repository: Repository, tip: str, where: list[str], name: str) -> dict[Written, list[Edit]]:
    found = changes(repository, tip, where, merges=False)
    found = [change for change in found if change.path.lower().endswith((".yaml", ".yml", ".json"))]
    blobs = list(dict.fromkeys(blob for change in found for blob in (change.old_blob, change.blob) if blob))
    reader = _Reader(name)
    runs = {blob: reader.runs(data or b"") for blob, data in zip(blobs, contents(repository, blobs), strict=True)}

    result: dict[Written, list[Edit]] = {}
    for commit, files in groupby(found, lambda change: change.commit):
        before: _Runs = {}
        after: _Runs = {}
        for change in files:
            before |= runs.get(change.old_blob, {})
            after |= runs.get(change.blob, {})
        for written in {written for written, _ in before.items() ^ after.items()}:
            result.setdefault(written, []).append(Edit(commit, before.get(written), after.get(written)))
    return result


def edits_of(ref: Ref, all_edits: dict[Written, list[Edit]]) -> list[Edit]:
    """A namespaced run may be written without its namespace, which the applier or kustomize then gives it."""
    kind = Run.key_for(ref).kind
    return all_edits.get((kind, *ref)) or all_edits.get((kind, "", ref.name), [])


class _Reader:
    """A file of runs changes with every release, so only the documents that matter are parsed, and each once."""

    def __init__(self, name: str):
        self._name = name.encode(errors="replace")
        self._known: dict[bytes, _Runs] = {}

    def runs(self, data: bytes) -> _Runs:
        if b"\0" in data:  # UTF-16
            return dict(_parse(data))
        found: _Runs = {}
        if self._name in data:
            for document in data.split(b"\n---"):
                if self._name in document and b"StagedUpdateRun" in document:
                    if document not in self._known:
                        self._known[document] = dict(_parse(document + b"\n"))
                    found |= self._known[document]
        return found


def _parse(data: bytes) -> Iterator[tuple[Written, Spec]]:
    for manifest in read_objects(data, "", expected=True).documents:
        kind, metadata, spec = (manifest.body.get(field) for field in ("kind", "metadata", "spec"))
        if kind in (Run.CLUSTER_KIND, Run.NAMESPACED_KIND) and isinstance(metadata, dict) and isinstance(spec, dict):
            namespace = metadata.get("namespace") if kind == Run.NAMESPACED_KIND else ""
            # Without a placement it is a kustomize patch, not the run itself.
            if "placementName" in spec:
                state, *rest = (
                    "" if spec.get(field) is None else str(spec[field]) for field in ("state", *SPEC_FIELDS)
                )
                yield (str(kind), str(namespace or ""), str(metadata.get("name"))), Spec(state, tuple(rest))
