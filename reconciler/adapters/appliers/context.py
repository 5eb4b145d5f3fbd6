"""What the reader of an applier object is given, and what it gives back."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from threading import RLock
from typing import Literal, NamedTuple

from reconciler.adapters.appliers import may_hold_appliers
from reconciler.adapters.appliers.builders.remotes import Remotes
from reconciler.adapters.appliers.this_repository import ThisRepository
from reconciler.adapters.files.objects import read_objects
from reconciler.adapters.files.tree import Entry, Tree
from reconciler.api.meta import Json, Key
from reconciler.api.yaml.limits import MIB
from reconciler.model.codes import finding
from reconciler.model.findings import Position
from reconciler.model.manifests import Manifest, Manifests, Owner, Withheld
from reconciler.model.settings import Config
from reconciler.planner.admission.identity import by_key

_READ_AHEAD = 16 * MIB


class Applied(NamedTuple):
    owner: Owner
    # The source has failed if any of it is unreadable.
    manifests: Manifests
    withheld: tuple[Withheld, ...] = ()
    # Folders that it may read, if it is elsewhere.
    maybe: tuple[str, ...] = ()
    is_elsewhere: bool = False
    is_put_off: bool = False
    # As in a Source.
    instance: str = ""
    chart_version: str | None = None
    # The cluster that it serves, if that is not known to be the hub. Its inputs are then only watched.
    other_cluster: str = ""


class Elsewhere(Exception):
    """Ends the reading of a source that is not in this commit."""

    def __init__(self, why: str, hint: str, at: Position, files: Literal["same", "any", "others"] = "same"):
        """`files` is what it may hold of this repository: the same paths, any paths, or most likely none."""
        super().__init__(why)
        self.why, self.hint, self.at, self.files = why, hint, at, files

    def applied(self, owner: Owner, context: "Context", path: str | None = None) -> Applied:
        """`path` is what the owner applies there, in case it is this repository."""
        found = finding("source-not-read", f"what {owner.key} applies was not read: {self.why}", self.hint, self.at)
        path = "" if self.files == "any" else path
        folder = None if path is None else context.in_tree(path)
        if folder == "" and self.files == "others":
            # Every repository has a top folder, so that path is no sign that another repository is this one.
            folder = self.at.file
        maybe = () if folder is None else (folder,)
        return Applied(owner, Manifests(findings=(found,)), maybe=maybe, is_elsewhere=True)


class PutOff(Exception):
    """A build that a review may not need."""


class SharedTree:
    """A tree that threads can share. It lists each top folder once, since a listing may start a process."""

    def __init__(self, tree: Tree):
        self._tree, self._lock = tree, RLock()
        self._listings: dict[str, list[Entry]] = {}
        self._contents: dict[str, bytes] = {}

    def entries(self, folder: str = "") -> list[Entry]:
        top = folder.partition("/")[0]
        with self._lock:
            if top not in self._listings:
                self._listings[top] = self._tree.entries(top)
                self._read_ahead(self._listings[top])
        listing = self._listings[top]
        if folder == top:
            return listing
        # "0" is the character after "/".
        near = listing[bisect_left(listing, (folder,)) : bisect_left(listing, (folder + "0",))]
        return [entry for entry in near if entry.path == folder or entry.path.startswith(folder + "/")]

    def _read_ahead(self, entries: list[Entry]) -> None:
        """Git gives many small files much faster at once than one by one."""
        wanted = [entry for entry in entries if entry.path.endswith((".yaml", ".yml")) and not entry.problem]
        if len(wanted) > 1 and sum(entry.size for entry in wanted) <= _READ_AHEAD:
            paths = [entry.path for entry in wanted]
            with suppress(OSError):
                self._contents.update(zip(paths, self._tree.read_many(paths), strict=True))

    def read(self, path: str) -> bytes:
        with self._lock:
            if path not in self._contents:
                self._contents[path] = self._tree.read(path)
            return self._contents[path]

    def read_many(self, paths: Iterable[str]) -> Iterator[bytes]:
        return map(self.read, paths)


class WatchedTree:
    """A tree that remembers what was asked of it."""

    def __init__(self, tree: Tree):
        self._tree = tree
        self.listed: set[str] = set()
        self.opened: set[str] = set()

    def entries(self, folder: str = "") -> list[Entry]:
        folder = "/".join(part for part in folder.split("/") if part not in ("", "."))
        self.listed.add(folder)
        return self._tree.entries(folder)

    def read(self, path: str) -> bytes:
        data = self._tree.read(path)
        self.opened.add(path)
        return data

    def read_many(self, paths: Iterable[str]) -> Iterator[bytes]:
        return map(self.read, paths)


@lru_cache(maxsize=1 << 14)
def _objects(data: bytes, file: str) -> Manifests:
    return read_objects(data, file, expected=True)


class Context:
    """All that one applier object's reader may look at. What it looks at is what a change can touch."""

    def __init__(
        self,
        key: Key,
        tree: Tree,
        config: Config,
        remotes: Remotes,
        this: ThisRepository,
        known: Mapping[Key, Manifest],
        *,
        is_wanted: bool,
    ):
        # False while a review has found no reason to run a builder for this source.
        self.is_wanted = is_wanted
        self.key, self.tree, self.config, self.remotes = key, WatchedTree(tree), config, remotes
        self._this, self._known = this, known
        self.in_tree = this.in_tree
        self.found: dict[Key, Manifest | None] = {}
        self.searched: set[tuple[str, str]] = set()
        self.irrelevant: set[Key] = set()
        self.claimed: set[str] = set()
        # For a folder that is read without kustomize, how to have a file in it applied.
        self.ways_in: dict[str, str] = {}
        self.followed: set[str] = set()

    def objects_in(self, file: str) -> Manifests:
        return _objects(self.tree.read(file), file)

    def find(self, key: Key) -> Manifest | None:
        """An object that git puts on the hub."""
        self.found[key] = self._known.get(key)
        return self.found[key]

    def find_all(self, group: str, kind: str, test: Callable[[Json], bool] = bool) -> list[Manifest]:
        """Those of a kind whose body passes the test. A change to the others does not touch the source."""
        self.searched.add((group, kind))
        found = {key: self.find(key) for key in sorted(key for key in self._known if key[:2] == (group, kind))}
        self.irrelevant.update(key for key, manifest in found.items() if manifest and not test(manifest.body))
        return [manifest for manifest in found.values() if manifest and test(manifest.body)]

    def is_this_repository(self, url: str, branch: str = "") -> bool:
        name = self._this.name_if_ours(url, branch)
        self.followed.update([name] if name else [])
        return name is not None

    def claim(self, folder: str) -> None:
        """Says that this source alone decides which files of a folder are applied."""
        self.claimed.add(folder)

    def for_other_cluster(self, name: str, at: Position) -> Applied:
        """Its finding counts only while that cluster may be the hub."""
        why = f"it goes to {name}, which may be the hub"
        hint = f'if it is, set `hubDestinations: ["{name}"]` in reconciler.yaml; if none is, `[in-cluster]`'
        owner = Owner(self.key, prunes=True, cascades=True)
        return Elsewhere(why, hint, at).applied(owner, self)._replace(other_cluster=name)

    def put_off(self, contents: Iterable[bytes]) -> None:
        """Raises PutOff, unless the files of the build may hold applier objects."""
        if not may_hold_appliers(contents):
            raise PutOff

    def withhold(self, manifests: Iterable[Manifest], reason: str) -> tuple[Withheld, ...]:
        """The objects as ones that are not applied. They should have their owner."""
        keyed = by_key(tuple(manifests), self.config.default_namespace)
        return tuple(Withheld(key, manifest, reason) for key, manifest in keyed.items())

    def is_current(self, known: Mapping[Key, Manifest]) -> bool:
        """Whether all that was looked up would be the same among these objects."""
        new = (key for key in known if key[:2] in self.searched and key not in self.found)
        bodies = ([each and each.body for each in (found, known.get(key))] for key, found in self.found.items())
        return all(was == now for was, now in bodies) and not (self.searched and any(new))
