"""A Kustomization's `postBuild`: its variables, and what they make of each object."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from reconciler.adapters.appliers.context import Context
from reconciler.adapters.appliers.flux.envsubst import BadSubstitution, substitute
from reconciler.adapters.appliers.flux.marks import marks_of
from reconciler.adapters.appliers.flux.spec import PostBuild, unknown_value
from reconciler.adapters.appliers.specs import NotBuilt, failed
from reconciler.adapters.files.objects import read_objects
from reconciler.api.meta import Key, dig
from reconciler.api.yaml.limits import MAX_FILE_BYTES, MIB
from reconciler.api.yaml.writer import dump_yaml
from reconciler.model.codes import finding
from reconciler.model.findings import FieldPath, Finding, Position
from reconciler.model.manifests import Manifest, Spot, is_unknown
from reconciler.model.words import join_truncated

_NAME = re.compile(r"[_A-Za-z]\w*", re.ASCII)
_USE = re.compile(r"(?<!\$)\$\{#?(\w+)")
_MEMBER_VARIABLE = re.compile(r"\$\{MEMBER-CLUSTER-[\w./-]*\}")


class _Variable(NamedTuple):
    # None if it is encrypted or a Secret's, which must not show in the objects that use it.
    value: str | None
    manifest: Manifest
    path: FieldPath


class Variables:
    def __init__(self, manifest: Manifest, post_build: PostBuild, context: Context):
        self._owner, self._variables = context.key, dict[str, _Variable]()
        self.findings: list[Finding] = []
        self._filled_in = 0
        # Whether the hub must have, or may have, variables that git does not.
        self._has_others = self._may_have_others = False
        for index, reference in enumerate(post_build.substitute_from):
            key = Key("", reference.kind, context.key.namespace, reference.name)
            if holder := context.find(key):
                self._variables.update(_held_by(holder))
            elif reference.optional:
                self._may_have_others = True
            else:
                self._has_others = True
                message = f"{context.key} takes variables from {key}, which git lacks, and fails unless the hub has it"
                at = manifest.at("spec", "postBuild", "substituteFrom", index)
                self.findings.append(unknown_value(message, "add it to git, or correct the name", at))
        for name, value in post_build.substitute.items():
            known = None if manifest.has_unknowns and is_unknown(value) else value
            self._variables[name] = _Variable(known, manifest, ("spec", "postBuild", "substitute", name))
        for name, variable in self._variables.items():
            if not _NAME.fullmatch(name):
                hint = "use letters, digits and underscores"
                raise failed(f"Flux refuses the variable name {name}", hint, variable.manifest.at(*variable.path))
        self._is_on = bool(self._variables) or self._has_others or post_build.substitute_strategy == "Always"

    def fill(self, manifest: Manifest) -> Manifest:
        """Flux substitutes in the object's YAML text, so a variable alone can give a number, a list or nothing."""
        uses = [(path, text) for path, text in _texts(manifest.body, ()) if "$" in text] if self._is_on else []
        if not uses or "substitute=disabled" in marks_of(manifest):
            return manifest
        unknown: set[str] = set()
        unset: set[str] = set()

        def lookup(name: str, has_default: bool) -> str | None:
            variable = self._variables.get(name)
            if variable and variable.value is not None:
                self._filled_in += len(variable.value)
                if self._filled_in > MAX_FILE_BYTES:
                    message = f"the variables of {self._owner} add more than {MAX_FILE_BYTES // MIB} MiB"
                    raise failed(message, "use them less often, or split the source", manifest.at(*uses[0][0]))
                return variable.value.replace("\n", "")
            if variable or self._has_others or (self._may_have_others and not has_default):
                unknown.add(name)
                return None
            unset.update([] if has_default else [name])
            return ""

        def first_use(names: set[str]) -> Position:
            return manifest.at(*next((path for path, text in uses if names & set(_USE.findall(text))), uses[0][0]))

        try:
            text = substitute(dump_yaml(manifest.body), lookup)
        except BadSubstitution as error:
            raise self._failure(manifest, uses, error.text) from None
        filled = read_objects(text.encode(), manifest.file, expected=True)
        if filled.unreadable or len(filled.documents) != 1:
            message = f"with the variables of {self._owner} filled in, this object is not valid YAML"
            raise failed(message, "check the values for `: `, ` #` and quotes", manifest.at(*uses[0][0]))
        what = f"{manifest.body['kind']} {dig(manifest.body, 'metadata', 'name')}"
        if unknown:
            message = f"{what} uses {join_truncated(sorted(unknown))}, which {self._owner} has from a Secret or the hub"
            hint = "the hub's values are taken to be right; keep what is not secret in a ConfigMap in git"
            self.findings.append(unknown_value(message, hint, first_use(unknown)))
        if unset:
            message = f"{what} uses {join_truncated(sorted(unset))}, which {self._owner} does not set"
            hint = "set it, give it a default as in ${NAME:=value}, or write $${NAME} to keep the text"
            self.findings.append(finding("variable-unset", message, hint, first_use(unset)))
        locate = partial(self._locate, manifest, dict(uses))
        has_unknowns = manifest.has_unknowns or bool(unknown)
        return replace(manifest, body=filled.documents[0].body, locate=locate, has_unknowns=has_unknowns)

    def _locate(self, written: Manifest, uses: dict[FieldPath, str], path: FieldPath) -> Spot:
        """Where a variable is set, if the value is that variable's alone."""
        if path not in uses:
            return written.locate(path)
        alone = re.fullmatch(r"\$\{(\w+)[^{}]*\}", uses[path])
        variable = self._variables.get(alone[1]) if alone else None
        return Spot(variable.manifest.at(*variable.path) if variable and variable.value else written.at(*path))

    def _failure(self, manifest: Manifest, uses: list[tuple[FieldPath, str]], rest: str) -> NotBuilt:
        start = re.split(r"""[\s'"\\]""", rest)[0]
        at = manifest.at(*next((path for path, text in uses if start in text), ()))
        if member := _MEMBER_VARIABLE.match(rest):
            message = f"Flux takes KubeFleet's {member[0]} for a variable of {self._owner}, and fails on it"
            return failed(message, f"write ${member[0]}", at)
        hint = "correct it, write $${ to keep the text, or annotate it kustomize.toolkit.fluxcd.io/substitute: disabled"
        return failed(f"Flux cannot parse a variable here, so {self._owner} fails", hint, at)


def _held_by(holder: Manifest) -> Iterator[tuple[str, _Variable]]:
    for field in ("data", "stringData"):
        data = holder.body.get(field)
        for name, value in data.items() if isinstance(data, dict) else ():
            is_hidden = holder.body["kind"] == "Secret" or (holder.has_unknowns and is_unknown(value))
            yield name, _Variable(None if is_hidden else str(value or ""), holder, (field, name))


def _texts(value: Any, path: FieldPath) -> Iterator[tuple[FieldPath, str]]:
    if isinstance(value, str):
        yield path, value
    elif isinstance(value, dict):
        for name, item in value.items():
            yield (*path, name), name
            yield from _texts(item, (*path, name))
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from _texts(item, (*path, index))
