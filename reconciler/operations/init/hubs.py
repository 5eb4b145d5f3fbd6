"""Which hubs a repository has, and the settings of each."""

import posixpath
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from reconciler.adapters.config import HUBS_FOLDER, configs_of_hubs, load_config
from reconciler.adapters.files.dir_tree import DirTree, prefix_in_work_tree, work_tree_around
from reconciler.adapters.files.tree_paths import folder_among
from reconciler.adapters.misplaced import refuse_misplaced
from reconciler.model.findings import CannotRun
from reconciler.model.settings import CONFIG_FILE, Config, Paths
from reconciler.model.words import join_truncated
from reconciler.operations.init.starts import Start, find_starts, slug
from reconciler.operations.init.survey import Survey


class CannotTell(Exception):
    """The files leave open which folders are hubs. The message says how to choose."""


@dataclass(frozen=True)
class HubSetup:
    config: Config
    # Its settings are still to be written.
    is_new: bool
    # None where no Flux or Argo CD object leads to its manifests.
    start: Start | None = None

    @property
    def name(self) -> str:
        """Empty for the hub of reconciler.yaml."""
        return posixpath.basename(posixpath.dirname(self.config.file))


class Hubs:
    def __init__(self, root: Path):
        self.root, self._tree = root, DirTree(root)
        self.survey = Survey(self._tree)
        self.starts = find_starts(self.survey)
        files = [CONFIG_FILE] * bool(self._tree.entries(CONFIG_FILE)) + configs_of_hubs(self._tree)
        self._own = [load_config(self._tree, file) for file in files]

    @classmethod
    def around(cls, folder: Path, entries: Sequence[str]) -> tuple["Hubs", Sequence[str]]:
        """Those of the folder or, if its applier reads beyond it or would trip over settings there, of git's top."""
        hubs, top, prefix = cls(folder), work_tree_around(folder), prefix_in_work_tree(folder)
        if top and prefix and not hubs._own and hubs.survey.applier_files:
            whole = cls(top)
            inside = [start for start in whole.starts if f"{start.path}/".startswith(prefix)]
            reaches_out = any(
                not each.file.startswith(prefix) for start in inside for each in start.manifests.documents
            )
            if reaches_out or any(start.is_bootstrapped and f"{start.path}/" == prefix for start in inside):
                chosen = entries or [start.path for start in hubs._choose(inside)]
                return whole, [prefix + entry for entry in entries] or chosen
        return hubs, entries

    def set_up(self, entries: Sequence[str]) -> list[HubSetup]:
        """Those at the entries. Without any, those that have settings and all that the files show."""
        chosen = [self._start_at(entry) for entry in dict.fromkeys(map(posixpath.normpath, entries))]
        if not entries:
            with suppress(*[CannotTell] * bool(self._own)):
                chosen = self._choose(self.starts)
        is_alone = not self._own and len({start.path for start in (*chosen, *self._clusters_with_fleet)}) == 1
        hubs: dict[str, HubSetup] = {}
        for start in chosen:
            own = next((config for config in self._own if self._serves(config, start, chosen)), None)
            taken = {*hubs, *(config.file for config in self._own)}
            config = own or self._new_config(start, None if is_alone else taken)
            hubs.setdefault(config.file, HubSetup(config, own is None, start))
        for config in () if entries else self._own:
            hubs.setdefault(config.file, HubSetup(config, is_new=False))
        return list(hubs.values()) or [HubSetup(Config(), is_new=True)]

    def remarks(self, hubs: Sequence[HubSetup]) -> Iterator[str]:
        """What is left out, which must not go unnoticed."""
        starts = [hub.start for hub in hubs if hub.start]
        others = [start for start in self.starts if not any(self._serves(own, start, ()) for own in self._own)]
        for start in (start for start in others if starts and start.path not in {each.path for each in starts}):
            why = "was not set up" if start.has_fleet_objects else "has no KubeFleet objects, so it is taken for no hub"
            yield f"{start.path} {why}; `reconciler init --entry {start.path}` sets it up as one"
        if starts and len(starts) == len(hubs) and not self._own and (unread := self._unread((*starts, *self.starts))):
            yield f"nothing is known to apply {join_truncated(unread, 3)}, so no plan has their KubeFleet objects"

    @property
    def _clusters_with_fleet(self) -> list[Start]:
        return [start for start in self.starts if start.is_cluster and start.has_fleet_objects]

    def _choose(self, starts: list[Start]) -> list[Start]:
        usual = Paths().manifests
        hubs = [start for start in starts if start.has_fleet_objects]
        if starts and all(f"{start.path}/".startswith(f"{usual}/") and not start.is_cluster for start in starts):
            return [Start(self.survey, usual)]
        if not hubs and self._unread(starts):
            # Something that git does not show applies the fleet's manifests.
            return []
        if len(starts) < 2:
            return starts
        if hubs and all(start.is_cluster for start in starts):
            return hubs
        paths = [start.path for start in starts]
        advice = "Name each hub's folder with --entry, as in"
        if hubs:
            advice = (
                f"If they serve one hub, give --entry {posixpath.commonpath(paths) or '.'}. Else name each hub's, as in"
            )
        raise CannotTell(
            f"Flux or Argo CD start from {join_truncated(paths, 10)}, and "
            f"{'nothing tells whether these are different hubs' if hubs else 'none leads to KubeFleet objects'}. "
            f"{advice}: reconciler init --entry {(hubs or starts)[0].path}"
        )

    def _unread(self, starts: Sequence[Start]) -> list[str]:
        return sorted(file for file in self.survey.fleet_files if not any(start.may_read(file) for start in starts))

    def _start_at(self, path: str) -> Start:
        if path.partition("/")[0] in ("", "..") or not self._tree.entries(path):
            raise CannotTell(f"--entry {path} has no files in {self.root}; give a path from there")
        return next((start for start in self.starts if start.path == path), None) or Start(self.survey, path)

    def _serves(self, config: Config, start: Start, chosen: Sequence[Start]) -> bool:
        """Settings that name no folder are taken for those of the first hub."""
        entry, path = config.paths.manifests, start.config.paths.manifests
        if entry == Paths().manifests and not self._tree.entries(entry):
            return bool(chosen) and start is chosen[0]
        return entry in (path, ".") or folder_among(path, {entry}) is not None

    def _new_config(self, start: Start, taken: set[str] | None) -> Config:
        """`taken` has the other hubs' files of settings. Without it, this is the only hub."""
        config, home = start.config, HUBS_FOLDER
        if taken is not None:
            names = (slug(posixpath.basename(start.path)), slug(start.path), f"{slug(start.path)}-{len(taken)}")
            home = next(f"{home}/{name}" for name in names if f"{home}/{name}/{CONFIG_FILE}" not in taken)
            config = replace(config, file=f"{home}/{CONFIG_FILE}")
        else:
            with suppress(CannotRun):
                refuse_misplaced(self._tree, config)
                return config
        return replace(config, paths=replace(config.paths, hub=f"{home}/hub", status=f"{home}/status"))
