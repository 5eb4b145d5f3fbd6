"""An ExternalArtifact that an ArtifactGenerator copies together from this repository."""

import posixpath
from dataclasses import replace

from reconciler.adapters.appliers.context import Context, Elsewhere
from reconciler.adapters.appliers.flux.artifacts import Artifact, GitArtifact, source_key
from reconciler.adapters.appliers.flux.spec import ArtifactGenerator, Copy, spec_of
from reconciler.adapters.appliers.specs import failed
from reconciler.adapters.files.outcomes import combined
from reconciler.adapters.files.tree import Entry
from reconciler.api.meta import Key, dig
from reconciler.model.findings import FieldPath, Position
from reconciler.model.manifests import Manifest, Manifests, Spot


def artifact_of(key: Key, context: Context, at: Position) -> Artifact:
    """The files of a source. Raises Elsewhere if they are not this commit's."""
    if key.kind == "GitRepository":
        return GitArtifact(key, context, at)
    context.find(key)
    generators = (
        context.find_all("source.extensions.fluxcd.io", "ArtifactGenerator") if key.kind == "ExternalArtifact" else []
    )
    for generator in generators:
        if dig(generator.body, "metadata", "namespace") == key.namespace:
            spec = spec_of(generator, ArtifactGenerator)
            for index, output in enumerate(spec.artifacts):
                if output.name == key.name:
                    return _Copies(key, generator, spec, index, context)
    raise Elsewhere(f"its source is {key}", "review it where it is built", at, "any" if generators else "same")


class _Copies(Artifact):
    def __init__(self, key: Key, generator: Manifest, spec: ArtifactGenerator, index: int, context: Context):
        self.key, self._context = key, context
        # By its path in the artifact, each file and its path in the repository.
        self._files: dict[str, tuple[Entry, str]] = {}
        self._left_out: list[Manifests] = []
        for number, copy in enumerate(spec.artifacts[index].copy):
            at = generator.at("spec", "artifacts", index, "copy", number)
            alias, _, pattern = copy.from_.removeprefix("@").partition("/")
            if (reference := next((each for each in spec.sources if each.alias == alias), None)) is None:
                raise failed(f"there is no source with the alias {alias}", "correct it", at)
            self._copy(GitArtifact(source_key(reference, key.namespace), context, at), pattern, copy, at)

    def _copy(self, source: Artifact, pattern: str, copy: Copy, at: Position) -> None:
        self.findings += source.findings
        self.is_suspended |= source.is_suspended
        named = "" if pattern == "**" else pattern.removesuffix("/**")
        if copy.exclude or copy.strategy not in ("", "Overwrite") or set(named) & set("*?[]{}"):
            why = f"{self.key} is made with a pattern, an exclusion or a strategy that is not understood"
            raise Elsewhere(why, "copy whole folders, as in `@repo/apps/**`", at, "any")
        folder = source.open(named, at)
        if not (entries := source.entries(folder)):
            raise failed(f"no file matches {copy.from_}, so {self.key} is not made", "correct the path", at)
        target = copy.to.removeprefix("@artifact/")
        if named == pattern and (entries[0].path != folder or copy.to.endswith("/")):
            target = posixpath.join(target, posixpath.basename(folder))
        self._left_out.append(source.in_repository(Manifests(), folder, at))
        for entry in entries:
            path = posixpath.normpath(f"/{target}/{entry.path[len(folder) :]}").lstrip("/")
            self._files[path] = entry._replace(path=path), entry.path

    def open(self, path: str, at: Position) -> str:
        return posixpath.normpath("/" + path.lstrip("/"))[1:]

    def entries(self, folder: str = "") -> list[Entry]:
        return sorted(
            entry for path, (entry, _) in self._files.items() if f"{path}/".startswith(f"{folder}/".lstrip("/"))
        )

    def read(self, path: str) -> bytes:
        if path not in self._files:
            raise FileNotFoundError(path)
        return self._context.tree.read(self._files[path][1])

    def in_repository(self, built: Manifests, folder: str, at: Position) -> Manifests:
        def file(path: str) -> str:
            return self._files[path][1] if path in self._files else path

        def moved(at: Position) -> Position:
            return at._replace(file=file(at.file))

        def document(manifest: Manifest) -> Manifest:
            def locate(path: FieldPath) -> Spot:
                spot = manifest.locate(path)
                return spot._replace(at=moved(spot.at))

            return replace(manifest, file=file(manifest.file), locate=locate)

        return Manifests(
            tuple(map(document, built.documents)),
            tuple(replace(found, at=found.at and moved(found.at)) for found in built.findings),
            tuple(map(file, built.unreadable)),
            (*((file(path), reason) for path, reason in built.skipped), *combined(self._left_out).skipped),
        )
