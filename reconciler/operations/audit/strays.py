"""What a status folder can hold that a reader would believe, and that no replay looks at."""

from collections.abc import Iterator, Mapping

from reconciler.adapters.git.commit_tree import LINK, SUBMODULE, CommitTree
from reconciler.adapters.status.codec import InventoryFile, unknown_fields
from reconciler.adapters.status.layout import FLEET, INVENTORY, PLACEMENTS, PROVENANCE, RUNS, is_ours
from reconciler.analysis.status.documents import Document, FleetRecord, PlacementRecord, Provenance, RunRecord
from reconciler.operations.audit.facts import Difference

_TYPES: dict[str, type[Document]] = {
    RUNS: RunRecord,
    PLACEMENTS: PlacementRecord,
    FLEET: FleetRecord,
    PROVENANCE: Provenance,
    INVENTORY: InventoryFile,
}


def stray_files(tree: CommitTree, parent: CommitTree | None, folder: str) -> Iterator[Difference]:
    """Links, and new files that look like records. A CODEOWNERS or a note is no record."""
    for path in tree.below(folder):
        name = path.removeprefix(folder + "/")
        if parent and parent.blobs.get(path) == tree.blobs[path]:
            continue
        if tree.blobs[path].mode in (LINK, SUBMODULE):
            yield Difference(path, "it is a link or a submodule, where reconciler writes only files")
        elif _looks_like_a_record(name) and not is_ours(name):
            yield Difference(path, "nothing accounts for this file")


def _looks_like_a_record(name: str) -> bool:
    hidden = name.rpartition("/")[2].startswith(".")
    return not hidden and (name.startswith((RUNS, PLACEMENTS)) or name.lower().endswith((".yaml", ".yml", ".json")))


def stray_fields(files: Mapping[str, bytes], before: Mapping[str, bytes], folder: str) -> Iterator[Difference]:
    """Readers skip the fields that they do not know, so an `approvedBy` would otherwise pass."""
    for path, data in files.items():
        type_ = next((each for start, each in _TYPES.items() if path.startswith(start)), None)
        if type_ and data != before.get(path):
            for field in unknown_fields(data, type_, f"{folder}/{path}"):
                yield Difference(f"{folder}/{path}", f"nothing accounts for the field {field}")
