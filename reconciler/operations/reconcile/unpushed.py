"""Which local commits `--push` may take along: only what an earlier pass could have pushed itself."""

import posixpath
from contextlib import suppress

from reconciler.adapters.export.credentials import masked_files
from reconciler.adapters.export.stable_format import INDEX
from reconciler.adapters.git.log import CommitHeader, Log
from reconciler.adapters.git.repository import Repository
from reconciler.adapters.status import trailers
from reconciler.adapters.status.layout import is_ours
from reconciler.adapters.status.reading import read_provenance
from reconciler.model.findings import CannotRun
from reconciler.model.settings import Config


def last_to_push(repository: Repository, config: Config, tip: str | None, local: str, source: str) -> str | None:
    """The end of the row of status commits that follows the remote's `tip`, all made of the published `source`."""
    for header in Log(repository).headers(f"{tip}..{local}" if tip else local):
        follows_tip = header.parents == ([tip] if tip else [])
        if not (follows_tip and _is_pushable(repository, config, header, source)):
            break
        tip = header.commit.id
    return tip


def has_commits_of_a_person(repository: Repository, config: Config, tip: str, local: str) -> bool:
    return not all(_is_of_a_pass(repository, config, header) for header in Log(repository).headers(f"{tip}..{local}"))


def _is_of_a_pass(repository: Repository, config: Config, header: CommitHeader) -> bool:
    """Whether a pass made the commit. Amending keeps the trailers, so the files count too."""
    status, hub = (f"{repository.prefix}{folder}/" for folder in (config.paths.status, config.paths.hub))
    return any(line.startswith(f"{trailers.CHECKSUM}:") for line in header.trailers) and all(
        path.startswith(hub) or (path.startswith(status) and is_ours(path.removeprefix(status)))
        for path in repository.paths_changed(header.commit.id)
    )


def _is_pushable(repository: Repository, config: Config, header: CommitHeader, source: str) -> bool:
    if not _is_of_a_pass(repository, config, header):
        return False
    tree, hub = repository.tree(header.commit.id), config.paths.hub
    changed = {path.removeprefix(repository.prefix) for path in repository.paths_changed(header.commit.id)}
    with suppress(CannotRun, FileNotFoundError):
        if written := changed.intersection(tree.below(hub)):
            names = masked_files(next(tree.read_many([f"{hub}/{INDEX}"])))
            if names is None or written - {posixpath.join(hub, name) for name in (INDEX, *names)}:
                return False
        provenance = read_provenance(tree, config.paths.status)
        if provenance and (made_of := provenance.source_commit):
            return repository.is_in_history(made_of, source)
        return provenance is not None
    return False
