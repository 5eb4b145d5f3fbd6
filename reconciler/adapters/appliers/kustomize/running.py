"""Runs kustomize on a copy of a kustomization's files."""

import posixpath
import re
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from reconciler.adapters.appliers.builders import sandbox
from reconciler.adapters.appliers.builders.complaints import masked_complaint
from reconciler.adapters.appliers.builders.faults import BuildFault
from reconciler.adapters.appliers.builders.reach import Files
from reconciler.adapters.appliers.builders.remembering import OBJECT_BYTES, remembered
from reconciler.adapters.appliers.builders.values import nodes
from reconciler.adapters.appliers.helm.varying import steadied
from reconciler.adapters.files.documents import ParsedFile, parse_file
from reconciler.adapters.files.objects import emptied, read_objects
from reconciler.adapters.files.text import decode
from reconciler.api.secrets.marks import is_secret
from reconciler.model.findings import Position, Severity
from reconciler.model.manifests import Manifest, Manifests

# It needs text, and it would spend the memory that the limits are there to save.
_NOT_FOR_KUSTOMIZE = ("refused-encoding", "refused-over-limit")
# The commonest complaints, which name an object and quote nothing.
_NAMES_ONLY = re.compile(
    r"(failed to find unique target for patch|may not add resource with an already registered id:) [\w./\[\]-]+"
)
_NAMES_A_SECRET = re.compile(r"secretGenerator|kind\W{1,40}Secret\b", re.IGNORECASE)
# kustomize adds helm's whole command line, with folders that differ in each run.
_HELM_COMMAND = re.compile(r": unable to run: '.*", re.DOTALL)


class Job(NamedTuple):
    """All that a build depends on."""

    command: tuple[str, ...]
    helm: str | None
    kustomization: str
    files: tuple[tuple[str, bytes], ...]
    # These go to kustomize as UTF-8, since it cannot split UTF-16. The others go byte for byte.
    parsed: frozenset[str]
    # Values that a chart may put into a Secret.
    to_hide: frozenset[str] = frozenset()


def _build(job: Job) -> Manifests:
    """The objects still have the annotation that says where they come from."""
    at = Position(job.kustomization, 1)
    parsed = [parse_file(data, file) for file, data in job.files if file in job.parsed]
    faults = [fault for each in parsed for fault in (*each.faults, *each.remarks) if fault.severity is Severity.ERROR]
    if unfit := tuple(fault for fault in faults if fault.code in _NOT_FOR_KUSTOMIZE):
        return Manifests(findings=unfit, unreadable=(at.file,))
    files = {file: decode(data).encode() if file in job.parsed else data for file, data in job.files}
    try:
        built = _run(job, files)
        if isinstance(built, str):
            if faults:
                return Manifests(findings=tuple(faults), unreadable=(at.file,))
            raise _refusal(job, built, parsed)
        if job.helm:
            built = Manifests(*steadied(built.documents, files, partial(_documents, job), at, applies_tests=True))
    except BuildFault as fault:
        return fault.as_manifests("kustomize-failed", at)
    empty = (emptied(each.file) for each in parsed if not (files[each.file].strip() or job.helm))
    return replace(built, findings=(*built.findings, *empty))


run = remembered(
    _build, lambda job, built: sum(len(data) for _, data in job.files) + OBJECT_BYTES * len(built.documents)
)


def _run(job: Job, files: Files) -> Manifests | str:
    """The objects, or why there are none."""
    helm = ("--enable-helm", f"--helm-command={job.helm}") if job.helm else ()
    command = (*job.command, *helm, "./" + posixpath.dirname(job.kustomization))
    output, complaint = sandbox.run(command, files, [job.helm] if job.helm else [], Position(job.kustomization))
    if output is None:
        return _HELM_COMMAND.sub("", complaint)
    built = read_objects(output, job.kustomization, expected=True)
    return f"in its output, {built.findings[0].message}" if built.unreadable else Manifests(built.documents)


def _documents(job: Job, files: Files) -> tuple[Manifest, ...]:
    built = _run(job, files)
    return () if isinstance(built, str) else built.documents


def _refusal(job: Job, complaint: str, parsed: list[ParsedFile]) -> BuildFault:
    hint = f"run `kustomize build {posixpath.dirname(job.kustomization) or '.'}` and mend what it reports"
    if "external plugins disabled" in complaint:
        cause, hint = "it needs a plugin, which is never run", "pipe the built manifests to `--manifests -`"
    elif any(map(_has_a_secret, parsed)):
        harmless = _NAMES_ONLY.search(complaint)
        cause = harmless[0] if harmless else "its message is left out, since its files hold a Secret"
    else:
        cause = masked_complaint(complaint, (data for _, data in job.files), job.to_hide)
    return BuildFault(f"kustomize cannot build this folder: {cause}", hint)


def _has_a_secret(parsed: ParsedFile) -> bool:
    """A Secret, a generator of one or a patch for one, whose values do not say what they are. Not a reference."""
    for path, value in (node for document in parsed.documents for node in nodes(document.value)):
        if isinstance(value, str) and _NAMES_A_SECRET.search(value):
            return True
        if isinstance(value, dict):
            fields = {key.casefold(): each for key, each in value.items()}
            is_reference = bool(path) and path[-1] != "target" and fields.keys().isdisjoint(("data", "stringdata"))
            if fields.get("secretgenerator") or fields.get("kind") == "SecretGenerator":
                return True
            if is_secret(fields.get("kind")) and not is_reference:
                return True
    return False
