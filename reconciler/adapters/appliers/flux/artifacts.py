"""The files that source-controller hands on, if they are this repository's."""

import posixpath
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from functools import cache, lru_cache

from reconciler.adapters.appliers.context import Context, Elsewhere
from reconciler.adapters.appliers.flux.spec import SOURCE_GROUP, Reference, Repository, spec_of, unknown_value
from reconciler.adapters.appliers.specs import not_understood
from reconciler.adapters.files.ignoring import matcher
from reconciler.adapters.files.outcomes import combined, skipped
from reconciler.adapters.files.text import decode
from reconciler.adapters.files.tree import Entry
from reconciler.adapters.files.tree_paths import SUFFIXES, folders_above
from reconciler.api.meta import Key, dig
from reconciler.model.findings import Finding, Position
from reconciler.model.manifests import Manifests

_BOOTSTRAP = Key(SOURCE_GROUP, "GitRepository", "flux-system", "flux-system")
_ALWAYS_LEFT_OUT = {".gitignore", ".gitmodules", ".gitattributes"}
# Left out unless there are patterns of one's own.
USUAL_NAMES = {
    *(".github", ".circleci", ".travis.yml", ".gitlab-ci.yml", "appveyor.yml", ".drone.yml", "cloudbuild.yaml"),
    *("codeship-services.yml", "codeship-steps.yml", ".goreleaser.yml", ".sops.yaml", ".flux.yaml"),
}
_USUAL_SUFFIXES = (".jpg", ".jpeg", ".gif", ".png", ".wmv", ".flv", ".tar.gz", ".zip")

# Whether a pattern matches a path, and whether it then leaves the path out.
Rule = tuple[Callable[[str], bool], bool]


def source_key(reference: Reference, namespace: str) -> Key:
    return Key(SOURCE_GROUP, reference.kind, reference.namespace or namespace, reference.name)


class Artifact(ABC):
    """A source's files, as a Tree."""

    key: Key
    findings: tuple[Finding, ...] = ()
    is_suspended = False

    @abstractmethod
    def entries(self, folder: str = "") -> list[Entry]: ...

    @abstractmethod
    def read(self, path: str) -> bytes: ...

    def read_many(self, paths: Iterable[str]) -> Iterator[bytes]:
        return map(self.read, paths)

    @abstractmethod
    def open(self, path: str, at: Position) -> str:
        """The folder that a Flux object names, as a path of this tree. Its files are that object's business."""

    @abstractmethod
    def in_repository(self, built: Manifests, folder: str, at: Position) -> Manifests:
        """What was built from a folder, with the repository's paths."""


class GitArtifact(Artifact):
    """The tree without what a GitRepository leaves out. Raises Elsewhere if it is not this repository's branch."""

    def __init__(self, key: Key, context: Context, at: Position):
        self._context, self.key = context, key
        self._rules_in, self._leaves_out = cache(self._read_rules), cache(self._is_left_out)
        manifest = context.find(key)
        self._at = Position(manifest.file) if manifest else at
        if manifest:
            self._spec = spec_of(manifest, Repository)
            self.is_suspended = self._spec.suspend
            self._check(self._spec.url, self._spec.ref, manifest.at("spec", "url"), manifest.at("spec", "ref"))
            return
        self._spec = Repository("")
        for instance in context.find_all("fluxcd.controlplane.io", "FluxInstance"):
            sync, namespace = dig(instance.body, "spec", "sync"), dig(instance.body, "metadata", "namespace")
            if (namespace, dig(sync, "name") or namespace) == (key.namespace, key.name) and dig(sync, "url"):
                at = instance.at("spec", "sync")
                self._check(str(sync["url"]), {"name": str(sync.get("ref") or "")}, at, at)
                return
        if key != _BOOTSTRAP:
            raise Elsewhere(f"{key} is not among the manifests", "add it, or correct the name", at, "others")
        message = f"{key} is not among the manifests, and is taken to be this repository"
        self.findings = (unknown_value(message, "add it to git", None),)

    def _check(self, url: str, ref: dict[str, str], url_at: Position, ref_at: Position) -> None:
        field = next((field for field in ("commit", "name", "semver", "tag", "branch") if ref.get(field)), "branch")
        value = ref.get(field, "")
        is_branch = field == "branch" or (field == "name" and value.startswith("refs/heads/"))
        branch = value.removeprefix("refs/heads/")
        if is_branch and self._context.is_this_repository(url, branch):
            return
        if not self._context.is_this_repository(url):
            hint = "if it is this one, add its URL to `repositories` in reconciler.yaml; else review it there"
            raise Elsewhere(f"{self.key} is another repository", hint, url_at, "others")
        hint = f"if changes are merged into it, set `branch: {branch}` in reconciler.yaml"
        why = f"{self.key} follows the {'branch' if is_branch else 'revision'} {branch}"
        raise Elsewhere(why, hint if is_branch else "review that revision, or follow the branch", ref_at)

    def open(self, path: str, at: Position) -> str:
        if (folder := self._context.in_tree(path)) is None:
            raise Elsewhere(f"{path} lies outside the folder that is read", "give --repo the top of the repository", at)
        self._context.claim(folder)
        return folder

    def in_repository(self, built: Manifests, folder: str, at: Position) -> Manifests:
        tree = self._context.tree
        for include in self._spec.include:
            target = self._context.in_tree(include.to_path or include.repository.name)
            is_used = target is not None and any(target in (path, *folders_above(path)) for path in tree.listed)
            if is_used or (target is not None and folder in (target, *folders_above(target))):
                why = f"{self.key} includes files of the repository {include.repository.name}"
                raise Elsewhere(why, "review them there", at)
        files = (entry.path for entry in tree.entries(folder) if entry.path.endswith(SUFFIXES))
        return combined([built, *(skipped(f, f"is left out by {self.key}") for f in files if self._leaves_out(f))])

    def entries(self, folder: str = "") -> list[Entry]:
        return [entry for entry in self._context.tree.entries(folder) if not self._leaves_out(entry.path)]

    def read(self, path: str) -> bytes:
        if self._leaves_out(path):
            raise FileNotFoundError(path)
        return self._context.tree.read(path)

    def _is_left_out(self, path: str) -> bool:
        """The last pattern that matches the path or a folder above it decides, unlike in git."""
        above = folders_above(path)
        if self._spec.sparse_checkout and {*above, path}.isdisjoint(
            map(self._context.in_tree, self._spec.sparse_checkout)
        ):
            return True
        rules = [(folder, rule) for folder in above for rule in self._rules_in(folder)]
        rules += (("", rule) for rule in _rules(self._spec.ignore, self._at))
        for folder, (matches, leaves_out) in reversed(rules):
            if matches(path[len(folder) :].lstrip("/")):
                return leaves_out
        is_usual = path.endswith(_USUAL_SUFFIXES) or not USUAL_NAMES.isdisjoint(path.split("/"))
        return posixpath.basename(path) in _ALWAYS_LEFT_OUT or (is_usual and not rules)

    def _read_rules(self, folder: str) -> tuple[Rule, ...]:
        file, tree = posixpath.join(folder, ".sourceignore"), self._context.tree
        is_there = any(entry.path == file and not entry.problem for entry in tree.entries(file))
        return _rules(decode(tree.read(file), "replace"), Position(file)) if is_there else ()


@lru_cache(maxsize=256)
def _rules(text: str, at: Position) -> tuple[Rule, ...]:
    lines = (line for line in text.splitlines() if line.strip() and not line.startswith("#"))
    try:
        return tuple((matcher([line.removeprefix("!")]), not line.startswith("!")) for line in lines)
    except ValueError as error:
        raise not_understood(f"a pattern of what to leave out cannot be used ({error})", at, "simplify it") from None
