"""Plans again from the inputs that a commit holds."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import msgspec

from reconciler.adapters.files.tree import Entry, Tree
from reconciler.adapters.files.tree_paths import KUSTOMIZATION_NAMES
from reconciler.adapters.status import manifests_digest, read_status
from reconciler.adapters.status.layout import PROVENANCE
from reconciler.analysis.status.documents import Provenance, Status
from reconciler.analysis.status.status import next_status
from reconciler.model.findings import CannotRun
from reconciler.model.inputs import Inputs
from reconciler.model.settings import Settings
from reconciler.operations.audit.facts import Difference, compare
from reconciler.operations.audit.trail import Trail
from reconciler.planner import planning
from reconciler.workspace import Workspace


class _Records:
    """One commit's files with another's status folder, or with none."""

    def __init__(self, tree: Tree, status: Tree | None, folder: str):
        self._tree, self._status, self._folder = tree, status, folder + "/"

    def _holder(self, path: str) -> Tree | None:
        return self._status if (path + "/").startswith(self._folder) else self._tree

    def entries(self, folder: str = "") -> list[Entry]:
        holder = self._holder(folder)
        return holder.entries(folder) if holder else []

    def read(self, path: str) -> bytes:
        return next(self.read_many([path]))

    def read_many(self, paths: Iterable[str]) -> Iterator[bytes]:
        """Readers ask for the files of one folder at a time."""
        wanted = list(paths)
        holder = self._holder(wanted[0]) if wanted else self._tree
        if holder is None:
            raise FileNotFoundError(wanted[0])
        return holder.read_many(wanted)


class Replayed(NamedTuple):
    status: Status
    # Where the provenance is wrong about the export.
    differences: list[Difference]


class Replay:
    def __init__(self, trail: Trail, tree: Tree, source: str, provenance: Provenance):
        self._trail, self._tree, self._provenance = trail, tree, provenance
        self._source = trail.repository.tree(source)
        self._file = f"{trail.folder}/{PROVENANCE}"
        self._inputs = self._open(None, None)

    @property
    def committed_settings(self) -> Settings:
        return self._inputs.config.settings

    def wrong_inputs(self, status: Status) -> list[Difference]:
        """How the source's manifests and settings differ from those that the status claims."""
        claimed = self._provenance
        # A flag can set the hub's version, and nothing else.
        settings = msgspec.structs.replace(self.committed_settings, hub_version=claimed.settings.hub_version)
        texts = list(compare(msgspec.to_builtins(claimed.settings), msgspec.to_builtins(settings), "settings"))
        if manifests_digest(self._inputs.manifests) != claimed.manifests_digest:
            for finding in self._inputs.manifests.findings:
                if finding.code == "kustomize-missing":
                    raise CannotRun(finding.message)
            lacked = any(finding.code == "kustomize-missing" for finding in status.fleet.findings)
            if lacked and any(path.rpartition("/")[2] in KUSTOMIZATION_NAMES for path in self._source.blobs):
                raise CannotRun("it claims that its pass had no kustomize, and so could not read the manifests")
            texts.append("manifestsDigest is not that of the manifests in its source commit")
        return [Difference(self._file, text) for text in texts]

    def after(self, earlier: Tree | None) -> Replayed:
        """The status that these inputs give after the one in another tree."""
        workspace = self._open(earlier, self._provenance.settings.hub_version)
        export = workspace.export
        inputs = Inputs(
            self._inputs.manifests, export.hub, workspace.config.settings, workspace.prior, findings=export.findings
        )
        plan = planning.plan(inputs)
        status = next_status(plan, read_status(workspace.records, self._trail.folder))
        taken = (self._provenance.export_taken_at, plan.export.taken_at if plan.export else None)
        claimed, true = msgspec.to_builtins(taken)
        texts = compare(claimed, true, "exportTakenAt")
        return Replayed(status, [Difference(self._file, text) for text in texts])

    def _open(self, earlier: Tree | None, hub_version: str | None) -> Workspace:
        records = _Records(self._tree, earlier, self._trail.folder)
        return Workspace.open(
            self._trail.repository.root, hub_version=hub_version, source=self._source, records=records
        )
