"""Follows Flux's and Argo CD's objects to all that they apply.

What one object applies may depend on objects that another brings, such as its GitRepository or a ConfigMap of
variables. So the walk is repeated until nothing changes, and reads again only the sources whose answers did.
"""

import importlib
import os
import posixpath
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property
from types import ModuleType

from reconciler.adapters.appliers import READERS, is_applier, may_hold_appliers
from reconciler.adapters.appliers.builders.remotes import Remotes
from reconciler.adapters.appliers.context import Applied, Context, SharedTree
from reconciler.adapters.appliers.this_repository import ThisRepository
from reconciler.adapters.files.outcomes import combined, unreadable
from reconciler.adapters.files.tree import Tree
from reconciler.adapters.files.tree_paths import KUSTOMIZATION_NAMES, folder_among, folders_above
from reconciler.adapters.manifests.leftovers import leftovers
from reconciler.adapters.manifests.shipped import Shipped
from reconciler.api.meta import Key
from reconciler.model.manifests import Manifest, Manifests, Source, SourceState
from reconciler.model.settings import Config
from reconciler.planner.admission.identity import by_key

MAX_ROUNDS, MAX_SOURCES = 50, 10_000
_KUBEFLEET_API = re.compile(rb"(?:placement|cluster)\.kubernetes-fleet\.io/v")
_WORD = re.compile(rb"[\w.-]+")

# The entry folder without the files for which the argument is true.
ReadRest = Callable[[Callable[[str], bool]], Manifests]


def follow(
    tree: Tree,
    config: Config,
    entry: Manifests,
    read_rest: ReadRest,
    followed: Collection[str] | None,
    remotes: Remotes,
    wanted: Collection[Key] | None,
) -> Manifests:
    """`entry` is the entry folder as kubectl would read it. The files that sources claim are taken out of it."""
    shared = SharedTree(tree)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        walk = _Walk(shared, config, remotes, ThisRepository(tree, config, followed), entry, pool, wanted)
        readings = walk.until_settled()
    names = sorted({name for reading in readings for name in reading.context.followed})
    own = [reading for reading in readings if not reading.applied.other_cluster]
    in_doubt = _may_hub_be_another_cluster(readings, entry, config)
    rest = read_rest(_Claims(own if in_doubt else readings).__contains__)
    readings = readings if in_doubt else own
    is_anything_ours = any(reading.context.claimed for reading in readings)
    parts = [reading.manifests(is_anything_ours=is_anything_ours) for reading in readings]
    accounted = {file for reading in readings for file in reading.context.tree.opened}
    accounted.update(file for part in parts for file, _ in part.skipped)
    ways_in = {folder: way for reading in readings for folder, way in reading.context.ways_in.items()}
    left = leftovers(shared, config, _folders_read(own), accounted, ways_in)
    whole = combined([rest, *parts, *walk.faults, *left])
    read = {manifest.file for manifest in whole.documents}
    return replace(whole, skipped=tuple(skip for skip in whole.skipped if skip[0] not in read), followed=tuple(names))


def _may_hub_be_another_cluster(readings: list["_Reading"], entry: Manifests, config: Config) -> bool:
    """As for an applier on a management cluster: KubeFleet's objects go to another cluster, or none to its own."""
    others = [reading for reading in readings if reading.applied.other_cluster]
    if config.hub_destinations or not others:
        return False
    if any(reading.names_kubefleet() for reading in others):
        return True
    in_entry = (manifest.body["apiVersion"].encode() for manifest in entry.documents)
    return not (any(map(_KUBEFLEET_API.match, in_entry)) or any(reading.names_kubefleet() for reading in readings))


@dataclass(frozen=True)
class _Reading:
    """One applier object with what it applies."""

    manifest: Manifest
    context: Context
    applied: Applied

    @cached_property
    def documents(self) -> tuple[Manifest, ...]:
        owner = self.applied.owner
        return tuple(each if each.owner else replace(each, owner=owner) for each in self.applied.manifests.documents)

    @cached_property
    def objects(self) -> dict[Key, Manifest]:
        """All that it has put on the hub, as far as git tells: what it withholds, it has applied before."""
        withheld = (entry.manifest for entry in self.applied.withheld)
        return by_key((*self.documents, *withheld), self.context.config.default_namespace)

    @cached_property
    def appliers(self) -> dict[Key, Manifest]:
        return {key: manifest for key, manifest in self.objects.items() if is_applier(manifest)}

    def files(self) -> Iterator[bytes]:
        return self.context.tree.read_many(list(self.context.tree.opened))

    def names_kubefleet(self) -> bool:
        return any(map(_KUBEFLEET_API.search, self.files()))

    def manifests(self, *, is_anything_ours: bool) -> Manifests:
        applied, context = self.applied, self.context
        state, maybe = SourceState.READ, set(applied.maybe)
        if applied.manifests.unreadable:
            state = SourceState.FAILED
            # Applier objects that it hides may lead anywhere.
            maybe.update([""] if may_hold_appliers(self.files()) else [])
        elif applied.is_put_off:
            state = SourceState.NOT_BUILT
        elif applied.is_elsewhere:
            state = SourceState.UNREAD
            # Most likely it is this repository under a name that the clone does not know.
            maybe.update([""] if maybe and not is_anything_ours else [])
            maybe.update([""] if applied.other_cluster and may_hold_appliers(self.files()) else [])
        found = {
            key: each.body if each else None
            for key, each in {**context.found, context.key: self.manifest}.items()
            if key not in context.irrelevant
        }
        paths = frozenset((*context.tree.listed, *context.tree.opened, *context.claimed))
        findings = applied.manifests.findings
        texts = [*self.files(), str([*found.values()]).encode()] if applied.is_put_off else []
        source = Source(
            applied.owner,
            state,
            paths,
            frozenset(maybe),
            found,
            findings,
            applied.withheld,
            instance=applied.instance,
            chart_version=applied.chart_version,
            words=frozenset(word.decode() for text in texts for word in _WORD.findall(text)),
        )
        return replace(applied.manifests, documents=self.documents, sources=(source,))


def _folders_read(readings: Iterable[_Reading]) -> dict[str, Key | None]:
    """The owner of each folder that is claimed or has a kustomization in use. None if it was not read in full."""
    folders: dict[str, Key | None] = {}
    for context, applied in ((reading.context, reading.applied) for reading in readings):
        is_whole = not (applied.is_elsewhere or applied.manifests.unreadable)
        bases = (posixpath.dirname(file) for file in context.tree.opened if file.endswith(KUSTOMIZATION_NAMES))
        for folder in (*context.claimed, *bases):
            folders[folder] = folders.get(folder, context.key) if is_whole else None
    return folders


class _Claims:
    """The files that are some source's business."""

    def __init__(self, readings: Iterable[_Reading]):
        self._files, self._folders = set[str](), set[str]()
        for reading in readings:
            if reading.applied.other_cluster:
                # The hub may share a base with that cluster, and has the folder in which the applier object lies.
                entry = reading.context.config.paths.manifests
                self._folders |= reading.context.claimed - {entry, *folders_above(reading.manifest.file)}
            else:
                self._files |= reading.context.tree.opened
                self._folders |= reading.context.claimed

    def __contains__(self, file: str) -> bool:
        return file in self._files or folder_among(file, self._folders) is not None


class _Walk:
    def __init__(
        self,
        tree: Tree,
        config: Config,
        remotes: Remotes,
        this: ThisRepository,
        entry: Manifests,
        pool: ThreadPoolExecutor,
        wanted: Collection[Key] | None,
    ):
        self._tree, self._config, self._this, self._pool = tree, config, this, pool
        self._remotes = remotes
        self._entry = by_key(entry.documents, config.default_namespace)
        self._starts = self._in_starting_order({key: each for key, each in self._entry.items() if is_applier(each)})
        self._known: Mapping[Key, Manifest] = self._entry
        self._wanted = wanted
        self._last: dict[Key, _Reading] = {}
        self._workloads: set[Key] = set()
        self.faults: list[Manifests] = []

    def until_settled(self) -> list[_Reading]:
        for _ in range(MAX_ROUNDS):
            readings = self._round()
            claims = _Claims(readings.values())
            known = {key: manifest for key, manifest in self._entry.items() if manifest.file not in claims}
            for reading in reversed(readings.values()):
                known.update(reading.objects)
            self._known, self._last = known, readings
            workloads = set(self._shipped(readings))
            self._workloads |= workloads
            stale = [key for key, reading in readings.items() if not self._is_current(known.get(key), reading)]
            if self.faults or not (stale or workloads):
                break
        else:
            message = f"what {(stale or [*workloads])[0]} applies changes the objects that it depends on, without end"
            self._give_up(readings[(stale or [*workloads])[0]].manifest, message, "let another source apply those")
        return list(readings.values())

    def _round(self) -> dict[Key, _Reading]:
        readings: dict[Key, _Reading] = {}
        for starts in self._starts:
            claims = _Claims(readings.values())
            # An object that applies itself is what its own source makes of it.
            level = {
                key: self._known.get(key, manifest)
                for key, manifest in starts.items()
                if key not in readings and manifest.file not in claims
            }
            while level := {key: manifest for key, manifest in level.items() if key not in self._workloads}:
                if len(readings) + len(level) > MAX_SOURCES:
                    message = f"there are more than {MAX_SOURCES:,} sources"
                    self._give_up(next(iter(level.values())), message, "look for one that makes itself anew")
                    return readings
                found = list(self._pool.map(self._read, level, level.values()))
                readings.update(zip(level, found, strict=True))
                below = (pair for reading in found for pair in reading.appliers.items())
                level = {key: manifest for key, manifest in below if key not in readings}
        return readings

    def _read(self, key: Key, manifest: Manifest) -> _Reading:
        last = self._last.get(key)
        if last and self._is_current(manifest, last):
            return last
        is_wanted = self._wanted is None or key in self._wanted
        context = Context(key, self._tree, self._config, self._remotes, self._this, self._known, is_wanted=is_wanted)
        return _Reading(manifest, context, _reader(key).read(manifest, context))

    def _is_current(self, manifest: Manifest | None, reading: _Reading) -> bool:
        return (manifest is None or manifest.body == reading.manifest.body) and reading.context.is_current(self._known)

    def _shipped(self, readings: Mapping[Key, _Reading]) -> Iterator[Key]:
        shipped = Shipped(self._known)
        # Where an object applies itself, the hub runs the applier, even if members get the same namespace.
        served = {key.namespace for key, reading in readings.items() if key in reading.appliers}
        for key, reading in readings.items():
            is_shipped = shipped.by_itself(key) or (key.namespace not in served and shipped.with_namespace(key))
            # Nor is one a workload that brings the very placement which ships it.
            if is_shipped and key not in reading.appliers and not _ships(reading.objects, key):
                yield key

    def _in_starting_order(self, appliers: dict[Key, Manifest]) -> list[dict[Key, Manifest]]:
        """Those that apply themselves, those that no other names, the rest, and last those that name no folder."""
        folders: dict[Key, set[str]] = {}
        for key, manifest in appliers.items():
            named = getattr(_reader(key), "folders", lambda _: ())(manifest)
            folders[key] = {folder for folder in map(self._this.in_tree, named) if folder is not None}
        all_named = {folder for named in folders.values() for folder in named}
        order: list[dict[Key, Manifest]] = [{}, {}, {}, {}]
        for key, manifest in appliers.items():
            applies_itself, is_named = (
                folder_among(manifest.file, among) is not None for among in (folders[key], all_named)
            )
            order[0 if applies_itself else 3 if not folders[key] else 2 if is_named else 1][key] = manifest
        return order

    def _give_up(self, manifest: Manifest, message: str, hint: str) -> None:
        self.faults.append(unreadable("source-failed", message, hint, manifest.at("metadata", "name")))


def _ships(objects: Mapping[Key, Manifest], key: Key) -> bool:
    shipped = Shipped(objects)
    return shipped.by_itself(key) or shipped.with_namespace(key)


def _reader(key: Key) -> ModuleType:
    return importlib.import_module(f"reconciler.adapters.appliers.{READERS[key.group, key.kind]}")
