"""Reads one commit of another repository, through a clone that is thrown away."""

import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from reconciler.adapters.git.commit_tree import CommitTree
from reconciler.adapters.git.repository import Repository

_SECONDS = 120
# A redirect would lead to a place that nobody has allowed.
_SETTINGS = ("-c", "http.followRedirects=false", "-c", "protocol.ext.allow=never")
_UNATTENDED = {"GIT_TERMINAL_PROMPT": "0"}


class OtherRepository:
    def __init__(self, clone: Repository, url: str):
        self._clone, self._url = clone, url

    def commit_of(self, ref: str) -> str | None:
        """Of a tag, a branch or a commit's full id. An empty ref is the default branch."""
        if re.fullmatch(r"[0-9a-f]{40}", ref):
            return ref
        ref = ref or "HEAD"
        listing = self._talk("ls-remote", "--", self._url, ref, f"{ref}^{{}}")
        tips = {name: commit for commit, _, name in (line.partition("\t") for line in listing.splitlines())}
        names = (f"{prefix}{ref}{suffix}" for prefix in ("", "refs/tags/", "refs/heads/") for suffix in ("^{}", ""))
        return next((tips[name] for name in names if name in tips), None)

    def tree(self, commit: str) -> CommitTree:
        how = ("--quiet", "--depth=1", "--no-tags", "--no-auto-gc", "--no-recurse-submodules")
        self._talk("fetch", *how, "--", self._url, commit)
        return self._clone.tree(commit)

    def _talk(self, *arguments: str) -> str:
        return self._clone.text(*_SETTINGS, *arguments, env=_UNATTENDED, timeout=_SECONDS)


@contextmanager
def other_repository(url: str) -> Iterator[OtherRepository]:
    with tempfile.TemporaryDirectory(prefix="reconciler-") as folder:
        clone = Repository.create(Path(folder), "main")
        try:
            yield OtherRepository(clone, url)
        finally:
            clone.git.clear_cache()
