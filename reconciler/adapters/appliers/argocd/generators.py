"""The generators of an ApplicationSet that git alone decides: list, git, and matrix and merge of those."""

import json
import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any, NamedTuple

from msgspec import field

from reconciler.adapters.appliers.argocd.checkout import content_of, first_document, is_applied_branch
from reconciler.adapters.appliers.argocd.globs import fixed_folder, matches_folder, matches_pathspec
from reconciler.adapters.appliers.argocd.templates import Templates
from reconciler.adapters.appliers.builders.values import overlaid
from reconciler.adapters.appliers.context import Context, Elsewhere
from reconciler.adapters.appliers.specs import Locate, NotBuilt, Spec, below, decode, failed, not_understood
from reconciler.adapters.files.documents import Document, parse_file
from reconciler.adapters.files.tree import Entry
from reconciler.adapters.files.tree_paths import folders_above
from reconciler.api.meta import Json, dig
from reconciler.api.selectors import LabelSelector
from reconciler.model.findings import FieldPath
from reconciler.model.manifests import Spot

MAX_APPLICATIONS = 5000


class ListGenerator(Spec, frozen=True):
    elements: tuple[dict[str, Any], ...] = ()
    elements_yaml: str = ""
    template: Any = None


class Pattern(Spec, frozen=True):
    path: str
    exclude: bool = False


class GitGenerator(Spec, frozen=True):
    repo_url: str = field(name="repoURL")
    revision: str
    directories: tuple[Pattern, ...] = ()
    files: tuple[Pattern, ...] = ()
    path_param_prefix: str = ""
    values: dict[str, str] = {}
    template: Any = None
    requeue_after_seconds: Any = None


class MatrixGenerator(Spec, frozen=True):
    generators: tuple[Any, ...]
    template: Any = None


class MergeGenerator(Spec, frozen=True):
    generators: tuple[Any, ...]
    merge_keys: tuple[str, ...]
    template: Any = None


class Parameters(NamedTuple):
    """What one Application is made from."""

    values: Json
    # The list elements and the files that give them, each with its content. The first outranks the others.
    origins: tuple[tuple[Any, Locate], ...] = ()

    def locate(self, path: FieldPath) -> Spot | None:
        return next((locate(path) for value, locate in self.origins if dig(value, *path) is not None), None)


def kind_of(generator: Any, locate: Locate) -> str:
    kinds = [name for name in generator if name != "selector"] if isinstance(generator, dict) else []
    if len(kinds) != 1:
        raise not_understood("this is not exactly one generator", locate(()).at, "start each generator with `- `")
    return str(kinds[0])


@dataclass(frozen=True)
class Generators:
    context: Context
    templates: Templates

    def generate(self, generator: Any, locate: Locate, depth: int = 0) -> list[Parameters]:
        """Raises NotBuilt or Elsewhere."""
        kind = kind_of(generator, locate)
        written, inside = generator[kind], below(locate, kind)
        if kind in ("matrix", "merge") and depth > 1:
            raise failed("generators can be combined only two deep", "flatten them", inside(()).at)
        if kind == "list":
            found = self._list(decode(written, ListGenerator, inside), inside)
        elif kind == "git":
            found = self._git(decode(written, GitGenerator, inside), inside)
        elif kind == "matrix":
            found = self._matrix(decode(written, MatrixGenerator, inside), inside, depth)
        elif kind == "merge":
            found = self._merge(decode(written, MergeGenerator, inside), inside, depth)
        else:
            raise not_understood(f"git alone does not decide what a {kind} generator gives", inside(()).at)
        check_count(len(found), locate)
        selector = decode(generator.get("selector"), LabelSelector, below(locate, "selector"))
        if any(
            term.operator not in ("In", "NotIn", "Exists", "DoesNotExist") for term in selector.match_expressions or ()
        ):
            raise failed(
                "the selector's operator is unknown", "use In, NotIn, Exists or DoesNotExist", locate(("selector",)).at
            )
        return [parameters for parameters in found if selector.matches(_flat(parameters.values))]

    def _list(self, generator: ListGenerator, locate: Locate) -> list[Parameters]:
        found = []
        for index, element in enumerate(generator.elements):
            values, inside = element, below(locate, "elements", index)
            if not self.templates.is_go:
                own = decode(
                    {name: value for name, value in element.items() if name != "values"}, dict[str, str], inside
                )
                nested = decode(element.get("values"), dict[str, str], below(inside, "values"))
                values = own | {f"values.{name}": value for name, value in nested.items()}
            found.append(Parameters(values, ((element, inside),)))
        more = yaml_in(generator.elements_yaml, below(locate, "elementsYaml")) or []
        return found + list(map(Parameters, decode(more, list[dict[str, Any]], below(locate, "elementsYaml"))))

    def _git(self, generator: GitGenerator, locate: Locate) -> list[Parameters]:
        if not is_applied_branch(self.context, generator.repo_url, generator.revision):
            hint = "if that is this repository and branch, set `repositories` or `branch`"
            raise Elsewhere("its generator reads another repository or revision", hint, locate(("repoURL",)).at)
        if generator.directories:
            found = [Parameters(self._path(generator, folder)) for folder in self._folders(generator, locate)]
        elif generator.files:
            found = list(self._files(generator, locate))
        else:
            raise failed("the git generator has no directories and no files", "add either", locate(()).at)
        if not generator.values:
            return found
        rendered = self.templates.render(generator.values, [each.values for each in found], below(locate, "values"))
        added = (self._shaped({"values": values}) for values in rendered)
        return [each._replace(values=each.values | values) for each, values in zip(found, added, strict=True)]

    def _entries(self, patterns: tuple[Pattern, ...], locate: Locate) -> dict[str, Entry]:
        """The files that the patterns may reach, by their path from the top of the repository."""
        found = {}
        for pattern in (pattern for pattern in patterns if not pattern.exclude):
            fixed = posixpath.normpath("/" + fixed_folder(pattern.path)).lstrip("/")
            if (folder := self.context.in_tree(fixed)) is None:
                raise Elsewhere(
                    "its generator looks outside the folder that is planned", "plan from the top", locate(()).at
                )
            for entry in self.context.tree.entries(folder):
                found[f"{fixed}/{entry.path[len(folder) :].lstrip('/')}".strip("/")] = entry
        return found

    def _folders(self, generator: GitGenerator, locate: Locate) -> Iterator[str]:
        entries = self._entries(generator.directories, locate)
        paths = (path + "/" if "submodule" in entry.problem else path for path, entry in entries.items())
        for folder in sorted({folder for path in paths for folder in folders_above(path) if folder}):
            verdicts = {pattern.exclude for pattern in generator.directories if matches_folder(pattern.path, folder)}
            if verdicts == {False} and "/." not in f"/{folder}":
                yield folder

    def _files(self, generator: GitGenerator, locate: Locate) -> Iterator[Parameters]:
        patterns = [(posixpath.normpath(pattern.path), pattern.exclude) for pattern in generator.files]
        for path, entry in sorted(self._entries(generator.files, locate).items()):
            if {exclude for pattern, exclude in patterns if matches_pathspec(pattern, path)} == {False}:
                document = first_document(content_of(self.context, entry), entry.path)
                for content, inside in _mappings(document):
                    place = self._path(generator, posixpath.dirname(path) or ".", posixpath.basename(path))
                    yield Parameters(self._shaped(content) | place, ((content, inside),))

    def _path(self, generator: GitGenerator, folder: str, file: str = "") -> Json:
        names = {"basename": posixpath.basename(folder), **({"filename": file} if file else {})}
        names |= {f"{part}Normalized": normalized(name) for part, name in names.items()}
        prefix, segments = generator.path_param_prefix, folder.split("/")
        if self.templates.is_go:
            path = {"path": {"path": folder, "segments": segments, **names}}
            return {prefix: path} if prefix else path
        root = f"{prefix}.path" if prefix else "path"
        return {root: folder, **_flat({root: names}), **{f"{root}[{i}]": name for i, name in enumerate(segments)}}

    def _shaped(self, values: Json) -> Json:
        return values if self.templates.is_go else _flat(values)

    def _matrix(self, generator: MatrixGenerator, locate: Locate, depth: int) -> list[Parameters]:
        if len(generator.generators) != 2:
            raise failed("a matrix needs exactly two generators", "nest another matrix", locate(("generators",)).at)
        firsts = self.generate(generator.generators[0], below(locate, "generators", 0), depth + 1)
        inside, found = below(locate, "generators", 1), list[Parameters]()
        for first, second in zip(firsts, self._interpolated(generator.generators[1], firsts, inside), strict=True):
            for other in self.generate(second, inside, depth + 1):
                clashes = (name for name, value in other.values.items() if first.values.get(name, value) != value)
                if not self.templates.is_go and (clash := next(clashes, None)):
                    hint = "rename one; for two git generators, set pathParamPrefix"
                    raise failed(f"both generators give {clash}, with different values", hint, inside(()).at)
                found.append(Parameters(overlaid(other.values, first.values), first.origins + other.origins))
            check_count(len(found), locate)
        return found

    def _interpolated(self, generator: Any, firsts: list[Parameters], locate: Locate) -> list[Any]:
        """A matrix's second generator for each result of the first. Its `values` may wait for its own parameters."""
        sets, values = [first.values for first in firsts], dig(generator, "git", "values")
        if not isinstance(values, dict):
            return self.templates.render(generator, sets, locate)
        rendered = self.templates.render({**generator, "git": {**generator["git"], "values": {}}}, sets, locate)
        for name, value in values.items():
            try:
                texts = replace(self.templates, is_strict=True).render(
                    value, sets, below(locate, "git", "values", name)
                )
            except NotBuilt:
                texts = [value] * len(sets)
            for second, text in zip(rendered, texts, strict=True):
                second["git"]["values"][name] = text
        return rendered

    def _merge(self, generator: MergeGenerator, locate: Locate, depth: int) -> list[Parameters]:
        if len(generator.generators) < 2 or not generator.merge_keys:
            raise failed("a merge needs two generators or more, and mergeKeys", "add what is missing", locate(()).at)
        merged: dict[str, Parameters] = {}
        for index, child in enumerate(generator.generators):
            found = self.generate(child, inside := below(locate, "generators", index), depth + 1)
            keys = (
                json.dumps([each.values.get(key) for key in generator.merge_keys], sort_keys=True) for each in found
            )
            if len(keyed := dict(zip(keys, found, strict=True))) < len(found):
                hint = "choose mergeKeys that tell them apart; they cannot be nested"
                raise failed("two results of this generator have the same mergeKeys", hint, inside(()).at)
            for key, new in keyed.items():
                if index == 0 or key in merged:
                    old = merged.get(key, Parameters({}))
                    merged[key] = Parameters(overlaid(old.values, new.values), new.origins + old.origins)
        return list(merged.values())


def check_count(count: int, locate: Locate) -> None:
    if count > MAX_APPLICATIONS:
        raise not_understood(f"this gives more than {MAX_APPLICATIONS:,} Applications", locate(()).at, "split the set")


def normalized(name: str) -> str:
    return re.sub("[^-a-z0-9.]", "-", name.lower())[:253].strip("-.")


def yaml_in(text: str, locate: Locate) -> Any:
    """The value of a field that holds YAML as text."""
    parsed = parse_file(text.encode(), "")
    if parsed.faults:
        raise failed(f"this is no YAML: {parsed.faults[0].message}", parsed.faults[0].hint, locate(()).at)
    return parsed.documents[0].value if parsed.documents else None


def _mappings(document: Document) -> Iterator[tuple[Json, Locate]]:
    is_list = isinstance(document.value, list)
    for index, item in enumerate(document.value if is_list else [document.value]):
        inside = below(document.locate, index) if is_list else document.locate
        if not isinstance(item, dict):
            raise failed("a git generator needs a mapping here", "write it as `name: value`", inside(()).at)
        yield item, inside


def _flat(value: Any, prefix: str = "") -> dict[str, str]:
    """Each value as Go prints it, under its path with dots."""
    if isinstance(value, dict | list):
        fields = value.items() if isinstance(value, dict) else enumerate(value)
        return {k: text for name, each in fields for k, text in _flat(each, f"{prefix}{name}.").items()}
    if isinstance(value, bool | None):
        value = "<nil>" if value is None else str(value).lower()
    elif isinstance(value, int | float):
        # Every number has passed through JSON, and is a float.
        digits = Decimal(repr(float(value))).normalize()
        mantissa = digits.scaleb(-digits.adjusted())
        value = f"{digits:f}" if -4 <= digits.adjusted() < 6 else f"{mantissa:f}e{digits.adjusted():+03}"
    return {prefix[:-1]: value}
