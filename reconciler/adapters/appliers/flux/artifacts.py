"""The files that source-controller hands on, if they are this repository's."""

import posixpath
from collections.abc import Callable, Iterable, Iterator
from functools import cache, lru_cache

from reconciler.adapters.appliers.context import Context
from reconciler.adapters.appliers.flux.spec import SOURCE_GROUP, Reference, Repository, spec_of, unknown_value
from reconciler.adapters.files.ignoring import matcher
from reconciler.adapters.files.text import decode
from reconciler.adapters.files.tree import Entry
from reconciler.adapters.files.tree_paths import folders_above
from reconciler.api.meta import Key, dig
from reconciler.model.findings import Finding, Position

_BOOTSTRAP = Key(SOURCE_GROUP, "GitRepository", "flux-system", "flux-system")
_ALWAYS_LEFT_OUT = {".gitignore", ".gitmodules", ".gitattributes"}
# Left out unless there are patterns of one's own.
_USUAL_NAMES = {
    *(".github", ".circleci", ".travis.yml", ".gitlab-ci.yml", "appveyor.yml", ".drone.yml", "cloudbuild.yaml"),
    *("codeship-services.yml", "codeship-steps.yml", ".goreleaser.yml", ".sops.yaml", ".flux.yaml"),
}
_USUAL_SUFFIXES = (".jpg", ".jpeg", ".gif", ".png", ".wmv", ".flv", ".tar.gz", ".zip")

# Whether a pattern matches a path, and whether it then leaves the path out.
Rule = tuple[Callable[[str], bool], bool]


class Elsewhere(Exception):
    """A source that is not in this commit."""

    def __init__(self, why: str, hint: str, at: Position):
        super().__init__(why)
        self.why, self.hint, self.at = why, hint, at


def source_key(reference: Reference, namespace: str) -> Key:
    return Key(SOURCE_GROUP, reference.kind, reference.namespace or namespace, reference.name)


class Artifact:
    """The tree without what a GitRepository leaves out. Raises Elsewhere for any other source."""

    def __init__(self, key: Key, context: Context, at: Position):
        self._context, self.key = context, key
        self._rules_in = cache(self._read_rules)
        self.findings: tuple[Finding, ...] = ()
        manifest = context.find(key)
        if key.kind != "GitRepository":
            raise Elsewhere(f"its source is {key}", "review it where it is built", at)
        if manifest:
            self.spec = spec_of(manifest, Repository)
            self._check(self.spec.url, self.spec.ref, manifest.at("spec", "url"), manifest.at("spec", "ref"))
            return
        self.spec = Repository("")
        for instance in context.find_all("fluxcd.controlplane.io", "FluxInstance"):
            sync, namespace = dig(instance.body, "spec", "sync"), dig(instance.body, "metadata", "namespace")
            if (namespace, dig(sync, "name") or namespace) == (key.namespace, key.name) and dig(sync, "url"):
                at = instance.at("spec", "sync")
                self._check(str(sync["url"]), {"name": str(sync.get("ref") or "")}, at, at)
                return
        if key != _BOOTSTRAP:
            raise Elsewhere(f"{key} is not among the manifests", "add it, or correct the name", at)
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
            raise Elsewhere(f"{self.key} is another repository", hint, url_at)
        hint = f"if changes are merged into it, set `branch: {branch}` in reconciler.yaml"
        why = f"{self.key} follows the {'branch' if is_branch else 'revision'} {branch}"
        raise Elsewhere(why, hint if is_branch else "review that revision, or follow the branch", ref_at)

    def included_in(self, paths: Iterable[str]) -> str | None:
        """The name of another repository whose files are copied to, above or below one of the paths."""
        for include in self.spec.include:
            folder = self._context.in_tree(include.to_path or include.repository.name)
            ends = [(f"{path}/".lstrip("/"), f"{folder}/".lstrip("/")) for path in paths]
            if folder is not None and any(a.startswith(b) or b.startswith(a) for a, b in ends):
                return include.repository.name
        return None

    def entries(self, folder: str = "") -> list[Entry]:
        return [entry for entry in self._context.tree.entries(folder) if not self.leaves_out(entry.path)]

    def read(self, path: str) -> bytes:
        if self.leaves_out(path):
            raise FileNotFoundError(path)
        return self._context.tree.read(path)

    def read_many(self, paths: Iterable[str]) -> Iterator[bytes]:
        return map(self.read, paths)

    def leaves_out(self, path: str) -> bool:
        """The last pattern that matches the path or a folder above it decides, unlike in git."""
        above = folders_above(path)
        if self.spec.sparse_checkout and {*above, path}.isdisjoint(
            map(self._context.in_tree, self.spec.sparse_checkout)
        ):
            return True
        rules = [(folder, rule) for folder in above for rule in self._rules_in(folder)]
        rules += (("", rule) for rule in _rules(self.spec.ignore))
        for folder, (matches, leaves_out) in reversed(rules):
            if matches(path[len(folder) :].lstrip("/")):
                return leaves_out
        is_usual = path.endswith(_USUAL_SUFFIXES) or not _USUAL_NAMES.isdisjoint(path.split("/"))
        return posixpath.basename(path) in _ALWAYS_LEFT_OUT or (is_usual and not rules)

    def _read_rules(self, folder: str) -> tuple[Rule, ...]:
        file, tree = posixpath.join(folder, ".sourceignore"), self._context.tree
        is_there = any(entry.path == file and not entry.problem for entry in tree.entries(file))
        return _rules(decode(tree.read(file), "replace")) if is_there else ()


@lru_cache(maxsize=256)
def _rules(text: str) -> tuple[Rule, ...]:
    lines = (line for line in text.splitlines() if line.strip() and not line.startswith("#"))
    return tuple((matcher([line.removeprefix("!")]), not line.startswith("!")) for line in lines)
