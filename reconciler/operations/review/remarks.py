"""Findings about the merge itself: conflicts, and edits of what a change is judged by."""

from collections.abc import Iterable, Iterator

import msgspec

from reconciler.adapters.config import CONFIG_FILE
from reconciler.adapters.files.tree_paths import SUFFIXES
from reconciler.adapters.git.merging import Merge
from reconciler.adapters.git.repository import Repository
from reconciler.analysis.review.edits import field_changes
from reconciler.model.findings import Finding, Position, Severity
from reconciler.model.settings import Config
from reconciler.model.words import some

# They decide how status is committed, and no answer.
_HARMLESS_SETTINGS = ("commit", "formatVersion")


def below(folder: str, paths: Iterable[str]) -> list[str]:
    return sorted(path for path in paths if f"{path}/".startswith(f"{folder}/"))


def conflicts_in_inputs(merge: Merge, config: Config) -> list[str]:
    read = {path for path in merge.conflicts if path.lower().endswith(SUFFIXES) and not path.startswith("../")}
    read.update(below(config.paths.manifests, merge.conflicts))
    return sorted(read - set(below(config.paths.status, merge.conflicts)))


def conflict_findings(merge: Merge, base: str, config: Config) -> Iterator[Finding]:
    hint = f"merge {base} into this branch, or rebase, and resolve the conflict"
    inputs = conflicts_in_inputs(merge, config)
    for path in inputs:
        message = f"{path} conflicts with {base}, so what merging does cannot be told"
        yield Finding("merge-conflict", Severity.ERROR, message, hint, Position(path))
    if others := sorted(set(merge.conflicts) - set(inputs)):
        message = f"this branch conflicts with {base} in {some(others)}, which the plan does not read"
        yield Finding("merge-conflict-elsewhere", Severity.WARNING, message, hint)


def setting_changes(old: Config, new: Config) -> tuple[str, ...]:
    return tuple(field_changes(_spelled_out(old), _spelled_out(new)))


def _spelled_out(value: object) -> object:
    if isinstance(value, msgspec.Struct):
        fields = (each for each in msgspec.structs.fields(value) if each.encode_name not in _HARMLESS_SETTINGS)
        return {each.encode_name: _spelled_out(getattr(value, each.name)) for each in fields}
    return list(value) if isinstance(value, tuple) else value


def edit_findings(
    merge: Merge, config: Config, settings: tuple[str, ...], uses_merged_export: bool
) -> Iterator[Finding]:
    if settings:
        message = f"this change is judged under its own edit of {CONFIG_FILE}: {some(settings, separator='; ')}"
        hint = "check that the edit hides no fault, or merge it on its own"
        yield Finding("settings-changed", Severity.WARNING, message, hint, Position(CONFIG_FILE))
    if uses_merged_export and (edited := below(config.paths.hub, merge.edited)):
        message = f"this change edits the export ({some(edited, 3)}), and both sides are judged against the edited one"
        hint = "commit exports apart from manifests, or pass a fresh one with --hub"
        yield Finding("export-edited", Severity.WARNING, message, hint, Position(edited[0]))
    if edited := below(config.paths.status, merge.edited):
        message = f"this change edits status files ({some(edited, 3)}); the plan uses the base's"
        hint = "take them out of the branch: `reconciler reconcile` writes them after the merge"
        yield Finding("status-edited", Severity.WARNING, message, hint, Position(edited[0]))


def lagging_base(repository: Repository, name: str, commit: str, remote: str) -> Iterator[Finding]:
    is_branch = repository.resolve(f"refs/heads/{name}")
    tip = repository.resolve(f"refs/remotes/{remote}/{name}") if is_branch else None
    if tip and not repository.is_ancestor(tip, commit):
        message = f"{name} lacks commits of {remote}/{name}, so the real merge may differ"
        yield Finding("base-behind-remote", Severity.NOTE, message, f"use --base {remote}/{name}")
