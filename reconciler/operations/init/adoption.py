"""Puts the objects of a live hub where the applier will read them."""

import posixpath
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from reconciler.adapters.appliers.kustomize.listing import with_resources
from reconciler.adapters.files.tree_paths import KUSTOMIZATION_NAMES, folders_above
from reconciler.adapters.hub.adopt import adopt
from reconciler.adapters.manifests.loading import load_manifests, parse_manifests
from reconciler.api.hub import Hub
from reconciler.api.meta import PLACEMENT_GROUP, Key
from reconciler.api.versions import rules_for
from reconciler.model.manifests import Manifest, Manifests
from reconciler.model.settings import Config
from reconciler.operations.init.starts import Start
from reconciler.operations.init.trial import TrialTree
from reconciler.planner.admission import identities
from reconciler.planner.admission.identity import by_key

# Each trial reads the repository again.
_MOST_FOLDERS = 12


@dataclass
class Adoption:
    files: dict[str, bytes] = field(default_factory=dict)
    # The kustomization that lists them, if one must.
    listing: dict[str, bytes] = field(default_factory=dict)
    # The objects that are left out, each with the reason.
    skipped: list[str] = field(default_factory=list)


def adopt_hub(
    hub: Hub, tree: TrialTree, config: Config, present: Manifests, entry: str, others: Sequence[Start]
) -> Adoption:
    """`entry` is the folder that is read. `others` are the other clusters, which must not get these objects."""
    files, skipped = adopt(hub, rules_for(config.hub_version or hub.facts.version), skip_applied=bool(present.by_owner))
    withheld = (each.key for source in present.sources for each in source.withheld)
    in_git = identities(present, config.settings).union(withheld)
    wanted: dict[str, Manifest] = {}
    for path, data in files.items():
        (manifest,) = parse_manifests(data, path).documents
        if manifest.written_key in in_git:
            skipped.append(f"{manifest.written_key}: a manifest defines it already")
        else:
            wanted[path] = manifest
    best, reached = Adoption(), set[str]()
    for folder, paths in _layouts(tree, present, entry, others, list(wanted)) if wanted else ():
        free = {path: new for path, new in paths.items() if not tree.entries(new)}
        tried = _adoption(tree, folder, {new: files[path] for path, new in free.items()})
        applied = _applied(TrialTree(tree.root, {**tree.files, **tried.files, **tried.listing}), config, present)
        good = {path for path in free if _is_applied_as_written(wanted[path], applied, present)}
        if len(good) > len(reached):
            best, reached = _adoption(tree, folder, {free[path]: files[path] for path in sorted(good)}), good
        if good and len(good) == len(free):
            break
    why = "its file name is taken, or no folder was found in which only this hub's applier reads it unchanged"
    best.skipped = [*skipped, *(f"{each.written_key}: {why}" for path, each in wanted.items() if path not in reached)]
    return best


def _layouts(
    tree: TrialTree, present: Manifests, entry: str, others: Sequence[Start], paths: list[str]
) -> Iterator[tuple[str, dict[str, str]]]:
    """Folders, each with a place there for every file: in subfolders, then side by side."""
    owned = [manifest for manifest in present.documents if manifest.owner]
    fleet = (each for each in owned if each.body["apiVersion"].startswith(PLACEMENT_GROUP))
    beside_fleet = [folder for folder, _ in Counter(posixpath.dirname(each.file) for each in fleet).most_common()]
    claimed = {path for source in present.sources for path in source.paths if not tree.root.joinpath(path).is_file()}
    existing = sorted((path for path in claimed if tree.entries(path)), key=lambda path: (path.count("/"), path))
    folders = dict.fromkeys((*beside_fleet, entry, *existing))
    shared = {folder for folder in folders for other in others if folder in other.files}
    shared.update(
        posixpath.dirname(file) for other in others for file in other.files if file.endswith(KUSTOMIZATION_NAMES)
    )
    usable = [folder for folder in folders if folder not in shared and not tree.root.joinpath(folder).is_file()]
    for folder in usable[:_MOST_FOLDERS]:
        for separator in "/-":
            yield folder, {path: posixpath.join(folder, path.replace("/", separator)) for path in paths}


def _adoption(tree: TrialTree, folder: str, files: dict[str, bytes]) -> Adoption:
    for above in reversed([*folders_above(folder), folder]):
        for file in (posixpath.join(above, name) for name in KUSTOMIZATION_NAMES):
            if (place := tree.root / file).is_file() and not place.is_symlink() and files:
                entries = [posixpath.relpath(path, above or ".") for path in files]
                text = with_resources(tree.read(file).decode(errors="surrogateescape"), entries)
                return Adoption(files, {file: text.encode(errors="surrogateescape")})
    return Adoption(files)


def _applied(tree: TrialTree, config: Config, before: Manifests) -> Mapping[Key, Manifest]:
    """Nothing if the new files break a source."""
    after = load_manifests(tree, config)
    return by_key(after.documents, config.default_namespace) if after.incomplete <= before.incomplete else {}


def _is_applied_as_written(wanted: Manifest, applied: Mapping[Key, Manifest], present: Manifests) -> bool:
    """A prefix, a target namespace or a variable would make it another object."""
    found = applied.get(wanted.written_key)
    if found is None or found.body.get("spec") != wanted.body["spec"]:
        return False
    # Argo CD applies only what an Application names, and not what lies beside the root Application.
    return found.owner is not None or not any(key.group == "argoproj.io" for key in present.by_owner)
