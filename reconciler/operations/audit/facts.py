"""How a committed status differs from the one that it should be, in facts and not in wording."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import Any, NamedTuple

import msgspec

from reconciler.adapters.status.layout import INVENTORY, OVERVIEW, RUNS, path_of
from reconciler.adapters.status.writing import documents
from reconciler.analysis.status.documents import RunRecord, Status
from reconciler.model.words import join_truncated, timestamp

_LONGEST_VALUE = 160
# Lists of our own sentences. How many there are is a fact.
_SENTENCES = ("planChanges", "notAsReviewed", "changes", "assumptions")
_REPEATABLE = ("stopping", "stopped", "resumed", "stuck", "recovered", "approval-refused")


class Difference(NamedTuple):
    # Empty if it is about the commit's message.
    file: str
    text: str


def differences(found: Status, expected: Status, folder: str) -> list[Difference]:
    ours, theirs = dict(documents(found)), dict(documents(expected))
    result: list[Difference] = []
    for path in sorted(ours.keys() | theirs.keys()):
        if path not in ours or path not in theirs:
            texts = ["the file is missing" if path in theirs else "nothing accounts for this file"]
        elif ours[path] != theirs[path]:
            texts = list(compare(_facts(msgspec.to_builtins(ours[path])), _facts(msgspec.to_builtins(theirs[path]))))
        else:
            continue
        result += (Difference(f"{folder}/{path}", text) for text in texts)
    if found.inventory != expected.inventory:
        keys = found.inventory.keys() | expected.inventory.keys()
        odd = sorted(str(key) for key in keys if found.inventory.get(key) != expected.inventory.get(key))
        result.append(Difference(f"{folder}/{INVENTORY}", f"differs for {join_truncated(odd, 3)}"))
    return result


def moved_times(found: Status, expected: Status, folder: str) -> Iterator[Difference]:
    """The hub's time for a step never changes, however many passes came between."""
    for ref, run in found.runs.items():
        twin = expected.runs.get(ref)
        if twin and twin.timeline_uid == run.timeline_uid:
            true = dict(_steps(twin))
            for step, at in _steps(run):
                if true.get(step, at) != at:
                    text = f"{' '.join(filter(None, step))} is at {at}, but should be at {true[step]}"
                    yield Difference(f"{folder}/{path_of(RUNS, ref)}", text)


def _steps(run: RunRecord) -> Iterator[tuple[tuple[str, ...], str]]:
    for event in run.timeline:
        if event.at and event.event not in _REPEATABLE:
            yield from (
                ((event.event, event.gate, event.stage, name), timestamp(event.at)) for name in event.clusters or ("",)
            )


def overview_differences(found: Mapping[str, bytes], expected: Mapping[str, bytes], folder: str) -> list[Difference]:
    """The overview's facts are its counts, its tables, and the findings that it lists."""
    ours, theirs = (Counter(_overview_facts(side.get(OVERVIEW, b""))) for side in (found, expected))
    texts = [f"has {_shown(line)}" for line in ours - theirs] + [f"lacks {_shown(line)}" for line in theirs - ours]
    return [Difference(f"{folder}/{OVERVIEW}", text) for text in texts]


def _overview_facts(data: bytes) -> Iterator[str]:
    lines = data.decode(errors="replace").splitlines()
    for line, following in pairwise([*lines, ""]):
        if line.startswith("- **"):
            yield line.partition(": ")[0]
        elif line.startswith(("Runs: ", "Placements: ")):
            yield line
        elif line.startswith("|") and not (line.startswith("|-") or following.startswith("|-")):
            # Of the tables, only that of runs under way has a seventh cell, which is a sentence.
            yield " | ".join(line.split(" | ")[:6])


def _facts(value: Any, name: str = "") -> Any:
    if name in _SENTENCES:
        return f"{len(value)} in number"
    if name == "findings":
        parts = ((each.get(field) for field in ("severity", "code", "object", "file")) for each in value)
        return sorted(" ".join(filter(None, identity)) for identity in parts)
    if isinstance(value, dict):
        return {key: _facts(each, key) for key, each in value.items() if (name, key) != ("waitingFor", "text")}
    return [_facts(each, name) for each in value] if isinstance(value, list | tuple) else value


def compare(found: Any, expected: Any, path: str = "") -> Iterator[str]:
    if found == expected:
        return
    if isinstance(found, dict) and isinstance(expected, dict):
        for key in {**expected, **found}:
            yield from compare(found.get(key), expected.get(key), f"{path}.{key}".lstrip("."))
    elif not (isinstance(found, list | None) and isinstance(expected, list | None)):
        yield f"{path} is {_shown(found)}, but should be {_shown(expected)}"
    elif found and expected and len(found) == len(expected):
        for position, pair in enumerate(zip(found, expected, strict=True)):
            yield from compare(*pair, f"{path}[{position}]")
    else:
        ours, theirs = (Counter(map(json.dumps, side or ())) for side in (found, expected))
        texts = [f"{path} has {_shown(json.loads(each))}, which nothing accounts for" for each in ours - theirs]
        texts += [f"{path} lacks {_shown(json.loads(each))}" for each in theirs - ours]
        yield from texts or [f"{path} is {_shown(found)}, but should be {_shown(expected)}"]


def _shown(value: Any) -> str:
    text = "absent" if value is None else json.dumps(value, ensure_ascii=False)
    return text if len(text) <= _LONGEST_VALUE else text[:_LONGEST_VALUE] + "..."
