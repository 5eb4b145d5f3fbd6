"""Writes a release step into the work tree, touching no more of the user's files than it must."""

import json
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path, PurePosixPath

from reconciler.adapters.appliers.kustomize.listing import with_resources
from reconciler.adapters.files.tree_paths import KUSTOMIZATION_NAMES
from reconciler.analysis.release.steps import Annotation, ReleaseStep
from reconciler.analysis.release.trial import manifests_of, placement_of, stopped
from reconciler.api.meta import Json, Key, dig, key_of
from reconciler.api.placements import Placement
from reconciler.api.runs import RUN, STOP
from reconciler.api.yaml.writer import dump_yaml
from reconciler.model.findings import CannotRun, Position
from reconciler.model.manifests import Manifest, Manifests, Owner
from reconciler.model.plan import Plan
from reconciler.operations.annotating import annotated
from reconciler.workspace import Workspace


class FileEdits:
    """The new bytes of each file that a step adds or changes."""

    def __init__(self, workspace: Workspace, plan: Plan, step: ReleaseStep):
        self._workspace, self._plan, self._step = workspace, plan, step
        self.files: dict[str, bytes] = {}
        self.remarks: list[str] = []
        if step.annotation:
            self._annotate(step.annotation)
        if step.manifest is None:
            return
        placement = Placement.key_for(placement_of(step.manifest))
        self._owner: Owner | None = None
        self._folder = self._folder_for(placement)
        if self._owner and self._owner.is_manual:
            self.remarks.append(f"After the merge, sync {self._owner.key}.")
        for run in step.stops:
            if at := plan.admission.at(run.key, "spec", "state"):
                self._stop(at)
            else:
                self._add(run.run.name, stopped(run, plan))
        self._add_in_place_of_notice(f"{placement.name}-{step.index}", step.manifest)

    def write(self) -> None:
        """All or nothing. The loader has the last word on whether the files say what was meant."""
        paths = {self._path(name): data for name, data in self.files.items()}
        before = {path: path.read_bytes() if path.exists() else None for path in paths}
        try:
            for path, data in paths.items():
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(data)
            self._check(Workspace.open(self._workspace.root, config_file=self._workspace.config.file).manifests)
        except BaseException:
            for path, old in before.items():
                path.unlink(missing_ok=True) if old is None else path.write_bytes(old)
            raise

    def _annotate(self, annotation: Annotation) -> None:
        """In the first manifest that is written out plainly, and yields no other object."""
        documents = self._workspace.manifests.documents
        for key in annotation.candidates:
            manifest = self._plan.admission.workloads[key]
            at = manifest.at("metadata", "name")
            if manifest.has_unknowns or not at.line or not self._path(at.file).is_file():
                continue
            namesakes = (each for each in documents if each.file == manifest.file and each.body["kind"] == key.kind)
            if sum(namesake.at("metadata", "name") == at for namesake in namesakes) > 1:
                continue
            before = self._path(at.file).read_bytes()
            self._edit(at.file, partial(annotated, manifest=manifest, key=annotation.key, value=annotation.value))
            if self.files[at.file] != before:
                return
            del self.files[at.file]
        self.remarks.append(annotation.by_hand)

    def _check(self, manifests: Manifests) -> None:
        if mark := self._step.annotation:
            values = (dig(document.body, "metadata", "annotations", mark.key) for document in manifests.documents)
            if mark.value not in values:
                raise CannotRun(
                    "the annotation cannot be written so that it takes effect; nothing was changed", mark.by_hand
                )
        wanted = manifests_of(self._step, self._plan)
        found = [(document.written_key.name, document.body.get("spec")) for document in manifests.documents]
        if any((key_of(body).name, body["spec"]) not in found for body in wanted):
            message = (
                f"the step cannot be written into {self._folder or '.'} so that it takes effect; nothing was changed"
            )
            raise CannotRun(message, "`--dry-run` prints the manifests, to be added by hand")

    def _path(self, name: str) -> Path:
        root = self._workspace.root.resolve()
        path = (root / name).resolve()
        if not path.is_relative_to(root):
            raise CannotRun(f"{name} leads outside the repository", "remove the link")
        return path

    def _folder_for(self, placement: Key) -> PurePosixPath:
        """Beside the placement's other runs, or else beside the placement. For a chart, beside what installs it."""
        runs = [run.key for run in self._plan.runs.values() if run.run.placement == placement.ref]
        for key in (*reversed(runs), placement):
            if manifest := self._plan.admission.manifest(key):
                self._owner = (manifest := self._outside_charts(manifest)).owner
                return PurePosixPath(manifest.file).parent
        folder = self._workspace.config.paths.manifests
        is_in_use = self._path(folder).is_dir() or not self._workspace.manifests.documents
        return PurePosixPath(folder if is_in_use else "")

    def _outside_charts(self, manifest: Manifest) -> Manifest:
        """A chart may be shared, and Flux installs a new template only with a new version."""
        seen = set()
        while (owner := manifest.owner_key) and owner not in seen and self._is_in_chart(manifest.file):
            seen.add(owner)
            installer = self._plan.admission.manifest(owner)
            # What lies beside the installer may go to a management cluster.
            if installer is None or set(self._workspace.config.hub_destinations) - {"in-cluster"}:
                message = f"the placement comes from the chart of {owner}, and no folder is known to reach the hub"
                raise CannotRun(message, "write the first run by hand, in a folder that is applied to the hub")
            manifest = installer
        return manifest

    def _is_in_chart(self, file: str) -> bool:
        charts = (folder.parent for folder in PurePosixPath(file).parents if folder.name == "templates")
        return any(self._path(str(chart / "Chart.yaml")).is_file() for chart in charts)

    def _add_in_place_of_notice(self, stem: str, body: Json) -> None:
        notice = self._step.replaces
        old = self._plan.admission.manifest(notice.key) if notice else None
        if old and sum(document.file == old.file for document in self._workspace.manifests.documents) == 1:
            text = json.dumps(body, indent=2) + "\n" if old.file.lower().endswith(".json") else dump_yaml(body)
            self.files[old.file] = text.encode()
            return
        self._add(stem, body)
        if notice and old:
            self.remarks.append(f"Remove run {notice.run.ref} from {old.file}: it has done its job.")

    def _add(self, stem: str, body: Json) -> None:
        # The hub's names are safe in a path, but an export is only a file.
        stem = re.sub(r"[^a-z0-9.-]", "-", stem).lstrip(".")
        name, number = f"{stem}.yaml", 1
        while self._path(str(self._folder / name)).exists() or str(self._folder / name) in self.files:
            number += 1
            name = f"{stem}-{number}.yaml"
        self.files[str(self._folder / name)] = dump_yaml(body).encode()
        self._list_in_kustomization(self._folder / name)

    def _list_in_kustomization(self, file: PurePosixPath) -> None:
        nearest = (folder / name for folder in file.parents for name in KUSTOMIZATION_NAMES)
        if self._owner:
            # A kustomization further up may be another source's.
            read = self._workspace.manifests.by_owner[self._owner.key].paths
            nearest = (each for each in nearest if str(each) in read)
        if listing := next((each for each in nearest if self._path(str(each)).is_file()), None):
            entry = file.relative_to(listing.parent)
            self._edit(str(listing), lambda text: with_resources(text, [str(entry)]))

    def _stop(self, at: Position) -> None:
        def with_stop(text: str) -> str:
            lines, start = text.split("\n"), max(at.column - 1, 0)
            line = lines[at.line - 1]
            lines[at.line - 1] = line[:start] + line[start:].replace(RUN, STOP, 1)
            return "\n".join(lines)

        self._edit(at.file, with_stop)

    def _edit(self, name: str, change: Callable[[str], str]) -> None:
        data = self.files.get(name) or self._path(name).read_bytes()
        encoding = json.detect_encoding(data)
        self.files[name] = change(data.decode(encoding)).encode(encoding)
