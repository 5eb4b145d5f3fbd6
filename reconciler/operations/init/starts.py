"""Where Flux or Argo CD start to apply a repository."""

import posixpath
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from msgspec.structs import replace

from reconciler.adapters.appliers.builders.remotes import Remotes
from reconciler.adapters.appliers.kustomize.inputs import Sources
from reconciler.adapters.appliers.this_repository import ThisRepository, identity_of
from reconciler.adapters.config import HUBS_FOLDER
from reconciler.adapters.files.dir_tree import prefix_in_work_tree
from reconciler.adapters.files.objects import read_objects
from reconciler.adapters.files.tree_paths import KUSTOMIZATION_NAMES, folder_among
from reconciler.adapters.manifests.loading import load_manifests
from reconciler.api.meta import dig
from reconciler.model.manifests import Manifests, SourceState
from reconciler.model.settings import Config, Paths
from reconciler.operations.init.rendering import render
from reconciler.operations.init.survey import Survey
from reconciler.operations.init.trial import TrialTree

_BOOTSTRAP = "flux-system/gotk-sync.yaml"
_CLUSTER_FOLDER = re.compile(r"(.*/)?(clusters|hubs|environments|envs|overlays)/[^/]+(?=/)")
# The URL in a root Application that `init` writes.
STAND_IN_URL = "this-repository"


@dataclass(frozen=True)
class Start:
    """A folder, a file or a chart that may be all that a cluster's applier is pointed at."""

    survey: Survey
    path: str
    # The files for which it was taken for one.
    seeds: frozenset[str] = frozenset()
    # The layout says that it is a cluster of its own, and not a part of one.
    is_cluster: bool = False

    @property
    def is_bootstrapped(self) -> bool:
        return self._sync_file in self.survey.named(_BOOTSTRAP)

    @cached_property
    def stand_in(self) -> dict[str, bytes]:
        """For a chart of Applications, the root Application that git lacks."""
        if self.survey.chart_of(posixpath.join(self._folder, "Chart.yaml")) != self._folder:
            return {}
        path = posixpath.normpath(prefix_in_work_tree(self.survey.tree.root) + self.path)
        return {f"{HUBS_FOLDER}/root-{slug(self.path)}.yaml": render("root.yaml", path=path, url=STAND_IN_URL)}

    @property
    def config(self) -> Config:
        return self._reading[0]

    @property
    def manifests(self) -> Manifests:
        return self._reading[1]

    @cached_property
    def files(self) -> set[str]:
        """The files that it is known to read."""
        paths = (path for source in self.manifests.sources for path in source.paths)
        return {*self.seeds, *paths, *(manifest.file for manifest in self.manifests.documents)}

    def may_read(self, file: str) -> bool:
        return file in self.files or folder_among(file, self._folders) is not None

    @cached_property
    def has_fleet_objects(self) -> bool:
        unread = {path for each in self.manifests.sources if each.state is SourceState.FAILED for path in each.paths}
        files = self.survey.fleet_files
        return (
            any(".kubernetes-fleet.io/" in manifest.body["apiVersion"] for manifest in self.manifests.documents)
            or not files.isdisjoint(self.files)
            or any(folder_among(file, unread - {""}) is not None for file in files)
        )

    @property
    def _folder(self) -> str:
        return "" if self.path == "." else self.path

    @cached_property
    def _folders(self) -> set[str]:
        return (self.files - {""}) | {self._folder}

    @property
    def _sync_file(self) -> str:
        return posixpath.join(self._folder, _BOOTSTRAP)

    @cached_property
    def _reading(self) -> tuple[Config, Manifests]:
        """The settings under which its sources are this repository, and what it then applies. Nothing is fetched."""
        tree = TrialTree(self.survey.tree.root, self.stand_in)
        paths = Paths(manifests=next(iter(self.stand_in), self.path))
        config = self._as_bootstrapped(Config(paths=paths, repositories=(STAND_IN_URL,) * len(self.stand_in)))
        manifests = load_manifests(tree, config)
        if (
            all(name.startswith(STAND_IN_URL) for name in manifests.followed)
            and len(urls := self._urls(manifests)) == 1
        ):
            config = replace(config, repositories=(*config.repositories, *urls))
            manifests = load_manifests(tree, config)
        return config, manifests

    def _as_bootstrapped(self, config: Config) -> Config:
        """`flux bootstrap` writes the URL and the branch of the very repository that it commits to."""
        tree, file = self.survey.tree, self._sync_file
        for manifest in read_objects(tree.read(file), file, expected=True).documents if self.is_bootstrapped else ():
            url, branch = dig(manifest.body, "spec", "url"), dig(manifest.body, "spec", "ref", "branch")
            if manifest.body["kind"] == "GitRepository" and isinstance(url, str):
                if not ThisRepository(tree, config, None).name_if_ours(url, ""):
                    config = replace(config, repositories=(_plain(url),))
                if isinstance(branch, str) and not ThisRepository(tree, config, None).name_if_ours(url, branch):
                    config = replace(config, branch=branch)
        return config

    def _urls(self, manifests: Manifests) -> set[str]:
        """Those of unread sources whose folders are here, as in a fork or in a clone without its remote."""
        unread = (source for source in manifests.sources if source.state is SourceState.UNREAD)
        here = (source for source in unread if any(map(self.survey.tree.entries, (source.maybe | source.paths) - {""})))
        return {_plain(url) for source in here for body in source.objects.values() for url in _git_urls(body)}


def find_starts(survey: Survey) -> list[Start]:
    """Those that no other leads to."""
    starts: list[Start] = []
    for start in _candidates(survey):
        if any(_leads_to(other, start) for other in starts):
            continue
        if start.is_bootstrapped or start.manifests.sources:
            starts = [*(other for other in starts if not _leads_to(start, other)), start]
    return sorted(starts, key=lambda start: start.path)


def slug(path: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", path.lower()).strip("-") or "root"


def _leads_to(start: Start, other: Start) -> bool:
    if other.is_bootstrapped:
        return False
    return other.seeds <= start.files if other.is_cluster else all(map(start.may_read, other.seeds))


def _candidates(survey: Survey) -> list[Start]:
    """The likeliest first, which spares reading most of the others."""
    bootstrapped = {file.removesuffix(_BOOTSTRAP).rstrip("/") for file in survey.named(_BOOTSTRAP)}
    seeds: dict[str, set[str]] = {folder: set() for folder in bootstrapped}
    clusters = set(bootstrapped)
    for file, read in _with_appliers(survey, with_overlays=not bootstrapped).items():
        if folder_among(file, bootstrapped) is not None:
            continue
        cluster, chart = _CLUSTER_FOLDER.match(file), survey.chart_of(file)
        if cluster or not bootstrapped:
            folder = chart if chart is not None else cluster[0] if cluster else posixpath.dirname(file)
            seeds.setdefault(folder, set()).update(read)
            clusters.update([folder] if cluster else [])
    if len(top := seeds.get("", ())) == 1 and survey.chart_of(*top) is None:
        # The rest of the repository is not applied just because it lies beside the root Application.
        seeds[min(top)] = seeds.pop("")
    starts = (Start(survey, path or ".", frozenset(files), path in clusters) for path, files in seeds.items())
    return sorted(starts, key=lambda start: (not start.is_bootstrapped, start.path.count("/"), start.path))


def _with_appliers(survey: Survey, *, with_overlays: bool) -> Mapping[str, set[str]]:
    """The files that have applier objects and the kustomizations that list any, each with the files that it reads."""
    found = {file: {file} for file in survey.applier_files}
    if found and with_overlays:
        sources = Sources(survey.tree, [], Remotes())
        for file in filter(sources.is_kustomization, survey.named(*KUSTOMIZATION_NAMES)):
            if not survey.applier_files.isdisjoint(read := sources.inputs_of(file).files):
                found[file] = set(read)
    return found


def _git_urls(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        flux = dig(value, "spec", "url") if value.get("kind") == "GitRepository" else dig(value, "spec", "sync", "url")
        url = None if value.get("chart") else value.get("repoURL") or flux
        yield from [url] if isinstance(url, str) and "{{" not in url else []
    for item in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _git_urls(item)


def _plain(url: str) -> str:
    """The URL in one spelling, and without credentials."""
    return f"https://{identity_of(url)}"
