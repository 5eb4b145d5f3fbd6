"""The commits in which people added a run to the manifests, changed it or took it out."""

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from reconciler.adapters.appliers import may_hold_appliers
from reconciler.adapters.files.objects import read_objects
from reconciler.adapters.files.tree import Tree
from reconciler.adapters.files.tree_paths import KUSTOMIZATION_NAMES, SUFFIXES
from reconciler.adapters.git.log import Commit, FileChange
from reconciler.api.meta import Ref
from reconciler.api.runs import Run
from reconciler.api.yaml.limits import MAX_FILE_BYTES
from reconciler.operations.audit.trail import Trail

SPEC_FIELDS = ("placementName", "resourceSnapshotIndex", "stagedRolloutStrategyName")
# A run as it is written: its kind, namespace and name.
RunKey = tuple[str, str, str]


class ProposedSpec(NamedTuple):
    state: str
    # The values of SPEC_FIELDS.
    rest: tuple[str, ...]


_Runs = dict[RunKey, ProposedSpec]


class ManifestCommit(NamedTuple):
    """A commit that adds, changes or removes a run's manifest."""

    commit: Commit
    # None where the manifests do not have the run.
    before: ProposedSpec | None
    after: ProposedSpec | None

    @property
    def changes_spec(self) -> bool:
        return self.before is not None and self.after is not None and self.before.rest != self.after.rest


def manifest_commits(trail: Trail, tip: str, name: str = "") -> dict[RunKey, list[ManifestCommit]]:
    """The commits of the runs of one name, or of all. A move from one file to another is no change."""
    log, paths = trail.log, trail.config.paths
    tree = trail.repository.tree(tip)
    files = tree.below(paths.manifests)
    found = _commits_in(trail, log.changes(tip, paths.manifests, merges=False), name) if files else {}
    if not files or _leads_outside(tree, paths.manifests):
        everywhere = log.changes(tip, ".", excluding=(paths.hub, paths.status), merges=False)
        found = _commits_in(trail, everywhere, name) | found
    return found


def _leads_outside(tree: Tree, folder: str) -> bool:
    """A kustomization or an applier object can take its runs from anywhere in the tree."""
    entries = [entry for entry in tree.entries(folder) if not entry.problem and entry.size <= MAX_FILE_BYTES]
    if any(entry.path.rpartition("/")[2] in KUSTOMIZATION_NAMES for entry in entries):
        return True
    return may_hold_appliers(tree.read_many([entry.path for entry in entries if entry.path.lower().endswith(SUFFIXES)]))


def _commits_in(trail: Trail, found: list[FileChange], name: str) -> dict[RunKey, list[ManifestCommit]]:
    found = [change for change in found if change.path.lower().endswith(SUFFIXES)]
    blobs = list(dict.fromkeys(blob for change in found for blob in (change.old_blob, change.blob) if blob))
    reader = _Reader(name)
    runs = {
        blob: reader.runs(data or b"") for blob, data in zip(blobs, trail.repository.read_objects(blobs), strict=True)
    }

    result: dict[RunKey, list[ManifestCommit]] = {}
    for commit, files in groupby(found, lambda change: change.commit):
        before: _Runs = {}
        after: _Runs = {}
        for change in files:
            before |= runs.get(change.old_blob, {})
            after |= runs.get(change.blob, {})
        for key in {key for key, _ in before.items() ^ after.items()}:
            result.setdefault(key, []).append(ManifestCommit(commit, before.get(key), after.get(key)))
    return result


def commits_of(ref: Ref, by_run: dict[RunKey, list[ManifestCommit]]) -> list[ManifestCommit]:
    """The commits of one run. It may be written without the namespace that the applier or kustomize gives it."""
    kind = Run.key_for(ref).kind
    return by_run.get((kind, *ref)) or by_run.get((kind, "", ref.name), [])


class _Reader:
    """Finds the runs in a file. One changes with every release, so only the documents that matter are parsed, once."""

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


def _parse(data: bytes) -> Iterator[tuple[RunKey, ProposedSpec]]:
    for manifest in read_objects(data, "", expected=True).documents:
        kind, metadata, spec = (manifest.body.get(field) for field in ("kind", "metadata", "spec"))
        if kind in (Run.CLUSTER_KIND, Run.NAMESPACED_KIND) and isinstance(metadata, dict) and isinstance(spec, dict):
            namespace = metadata.get("namespace") if kind == Run.NAMESPACED_KIND else ""
            # Without a placement it is a kustomize patch, not the run itself.
            if "placementName" in spec:
                state, *rest = (
                    "" if spec.get(field) is None else str(spec[field]) for field in ("state", *SPEC_FIELDS)
                )
                yield (str(kind), str(namespace or ""), str(metadata.get("name"))), ProposedSpec(state, tuple(rest))
