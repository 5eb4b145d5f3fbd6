"""What the text of a repository's files tells, without building any."""

import posixpath
import re
from collections.abc import Iterator
from functools import cached_property

from reconciler.adapters.files.dir_tree import DirTree
from reconciler.adapters.files.tree_paths import KUSTOMIZATION_NAMES, SUFFIXES, folder_among
from reconciler.api.yaml.limits import MAX_FILE_BYTES
from reconciler.model.settings import Paths


def _api(group: str) -> re.Pattern[bytes]:
    return re.compile(rf"""apiVersion["']?: *["']?{group}/v""".encode())


_FLEET, _FLUX, _ARGO = map(
    _api, (r"(placement|cluster)\.kubernetes-fleet\.io", "kustomize.toolkit.fluxcd.io", "argoproj.io")
)
_APPLICATION = re.compile(rb"""kind["']?: *["']?Application(Set)?\b""")
_NEEDS_KUSTOMIZE = re.compile(rb"^\s*(- )?(kustomize|postRenderers):", re.MULTILINE)
_NEEDS_HELM = re.compile(rb"\bHelmRelease\b|\bhelmCharts\b|\bgoTemplate: *true")


class Survey:
    def __init__(self, tree: DirTree):
        self.tree = tree
        ours = (Paths().status, ".reconciler")
        listed = [entry for entry in tree.entries() if not entry.problem and entry.size <= MAX_FILE_BYTES]
        self._texts = {
            entry.path: tree.read(entry.path)
            for entry in listed
            if entry.path.endswith((*SUFFIXES, *KUSTOMIZATION_NAMES)) and folder_among(entry.path, ours) is None
            if not re.search(r"(^|/)(\.[^/]*|node_modules|site-packages)/", entry.path)
        }

    def named(self, *names: str) -> list[str]:
        return [path for path in self._texts if f"/{path}".endswith(tuple(f"/{name}" for name in names))]

    @cached_property
    def fleet_files(self) -> set[str]:
        """Those with KubeFleet's objects, other than exports, whose objects have a uid."""
        return {path for path, text in self._texts.items() if _FLEET.search(text) and not re.search(rb"\buid\W", text)}

    @cached_property
    def applier_files(self) -> set[str]:
        """Those with a Flux Kustomization, an Application or an ApplicationSet."""
        return {path for path, text in self._texts.items() if _FLUX.search(text) or _is_argo(text)}

    def chart_of(self, path: str) -> str | None:
        return folder_among(path, self._charts)

    def builders(self) -> Iterator[str]:
        """The programs that some build may need. One too many costs a job a few seconds."""
        texts = self._texts.values()
        if self.named(*KUSTOMIZATION_NAMES) or any(
            _FLUX.search(text) or _NEEDS_KUSTOMIZE.search(text) for text in texts
        ):
            yield "kustomize"
        installs_charts = any(_NEEDS_HELM.search(text) or (_is_argo(text) and b"chart:" in text) for text in texts)
        if installs_charts or (self._charts and self.applier_files):
            yield "helm"

    @cached_property
    def _charts(self) -> set[str]:
        return set(map(posixpath.dirname, self.named("Chart.yaml")))


def _is_argo(text: bytes) -> bool:
    return bool(_ARGO.search(text) and _APPLICATION.search(text))
