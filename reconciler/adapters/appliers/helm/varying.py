"""Finds what a chart renders differently each time, by rendering it again, and puts a fixed word there."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from reconciler.adapters.appliers.builders.reach import Files
from reconciler.adapters.appliers.builders.values import nodes, shared_start
from reconciler.adapters.appliers.helm.archives import all_files, rewritten
from reconciler.adapters.appliers.helm.release import hook_events
from reconciler.model.codes import finding
from reconciler.model.findings import Finding, Position
from reconciler.model.manifests import VARIES, Manifest
from reconciler.model.words import join_truncated

_ACTION = re.compile(rb"\{\{.*?(?:\}\}|\Z)", re.DOTALL)
_NOW = re.compile(rb"(?<=[\s({|])now(?=[\s)|}.])")
# Every part of a date differs 411 days and some hours later. It has no quotes, since it may stand in a quoted value.
_LATER = "(dateModify (duration (toString 35578472)) now)"
_VARYING = re.compile(
    rb"(?<![\w.$])(now|ago|rand[A-Z]\w+|uuidv4|shuffle|gen[A-Z]\w+|htpasswd|bcrypt|encryptAES)(?!\w)(?: +(\d+))?"
)
# Two tries tell a long random text. A coin needs more.
_FEW_OUTCOMES = re.compile(rb"randInt\d*|shuffle|rand[A-Za-z]+[1-4]")
_TRIES_FOR_FEW_OUTCOMES = 20
_PEM = re.compile(r"-----BEGIN [A-Z ]+-----[\w\s+/=]*-----END [A-Z ]+-----")
_SEPARATOR = re.compile(r"""([\s,"':@-])""")
_GONE = object()


def steadied(
    documents: Sequence[Manifest],
    files: Files,
    render: Callable[[Files], Sequence[Manifest]],
    at: Position,
    *,
    applies_tests: bool,
) -> tuple[tuple[Manifest, ...], tuple[Finding, ...]]:
    """The documents that `render` made of the files, as any render gives them, and a finding if that changes them."""
    actions = ((file, action) for file, data in all_files(files) for action in _ACTION.findall(data))
    calls = {(file, name + size) for file, action in actions for name, size in _VARYING.findall(action)}
    if not calls:
        return tuple(documents), ()
    # Helpers use short random pieces to make long passwords.
    few = any(_FEW_OUTCOMES.fullmatch(call) and (b"Int" in call or "/_" not in file) for file, call in calls)
    later = rewritten(files, lambda _, data: _ACTION.sub(lambda action: _NOW.sub(_LATER.encode(), action[0]), data))
    bodies = [document.body for document in documents]
    for _ in range(_TRIES_FOR_FEW_OUTCOMES if few else 1):
        others = [document.body for document in render(later)]
        bodies = [_common(body, other) for body, other in zip(bodies, _paired(bodies, others), strict=True)]
    steady = tuple(
        replace(old, body=body, has_unknowns=body != old.body) for old, body in zip(documents, bodies, strict=True)
    )
    applied = (
        pair for pair in zip(documents, steady, strict=True) if applies_tests or hook_events(pair[0]) != {"test"}
    )
    varied = [field for old, new in applied for field in _varied(old, new)]
    if not varied:
        return steady, ()
    message = f"this chart renders differently each time, so a change of these is not seen: {join_truncated(varied)}"
    hint = "give these fields fixed values; each upgrade of the release may ship new ones"
    return steady, (finding("chart-not-repeatable", message, hint, at),)


def _paired(bodies: list[Any], others: list[Any]) -> Iterator[Any]:
    """Each body's twin: the one with its name, else the next of its kind that has no twin, else itself."""

    def name(body: Any) -> str:
        metadata = body.get("metadata")
        return repr((body["kind"], isinstance(metadata, dict) and (metadata.get("namespace"), metadata.get("name"))))

    names = set(map(name, bodies))
    twins: dict[str, list[Any]] = {}
    for other in others:
        twins.setdefault(name(other) if name(other) in names else other["kind"], []).append(other)
    for body in bodies:
        yield (twins.get(name(body)) or twins.get(body["kind"]) or [body]).pop(0)


def _common(ours: Any, theirs: Any) -> Any:
    if ours == theirs:
        return ours
    if isinstance(ours, dict) and isinstance(theirs, dict):
        shared = {key: _common(value, theirs[key]) for key, value in ours.items() if key in theirs}
        return {key: value for key, value in shared.items() if value is not _GONE}
    if isinstance(ours, list) and isinstance(theirs, list) and len(ours) == len(theirs):
        return [VARIES if item is _GONE else item for item in map(_common, ours, theirs)]
    if isinstance(ours, str) and isinstance(theirs, str):
        return _common_text(ours, theirs.replace(_LATER, "now"))
    return _GONE


def _common_text(ours: str, theirs: str) -> str:
    """Keeps all that it can, so that an edit beside a timestamp is still seen."""
    fixed = set(_PEM.findall(ours)) & set(_PEM.findall(theirs))
    lines = [_PEM.sub(lambda pem: pem[0] if pem[0] in fixed else VARIES, text).split("\n") for text in (ours, theirs)]
    if len(lines[0]) != len(lines[1]):
        return _common_ends(*map("\n".join, lines))
    return "\n".join(map(_common_ends, *lines))


def _common_ends(ours: str, theirs: str) -> str:
    if ours == theirs:
        return ours
    words, others = _SEPARATOR.split(ours), _SEPARATOR.split(theirs)
    start = shared_start(words, others)
    end = len(words) - shared_start(words[start:][::-1], others[start:][::-1])
    return "".join((*words[:start], VARIES, *words[end:]))


def _varied(old: Manifest, new: Manifest) -> Iterator[str]:
    kept = dict(nodes(new.body))
    name = kept.get(("metadata", "name"))
    for path, value in nodes(old.body):
        if path[:-1] in kept and (path not in kept or (isinstance(value, str) and value != kept[path])):
            yield f"{old.body['kind']}/{name} {'.'.join(map(str, path))}"
