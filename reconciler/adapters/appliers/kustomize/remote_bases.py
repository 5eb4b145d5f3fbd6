"""Fetches the repositories and files that a kustomization names by URL."""

import posixpath
import re
from functools import partial
from urllib.parse import parse_qs

import msgspec

from reconciler.adapters.appliers.builders import cache
from reconciler.adapters.appliers.builders.downloads import request
from reconciler.adapters.appliers.builders.faults import FetchFailed
from reconciler.adapters.appliers.builders.reach import Files, refuse_too_much
from reconciler.adapters.appliers.builders.remotes import Remotes
from reconciler.adapters.files.tree_paths import SUFFIXES
from reconciler.adapters.git.other_repository import other_repository
from reconciler.adapters.git.repository import GitFailed
from reconciler.model.manifests import Resolved

_HOST = re.compile(r"[a-z]+://[^/]*/|[^/:]*[/:]", re.IGNORECASE)
# Where kustomize takes the repository's path to end, in the order in which it tries.
_ENDS = (r"(.*?_git/[^/]*)(.*)", r"(.*?)//(.*)", r"(.*?\.git)(.*)", r"([^/]*/?[^/]*)(.*)")


def fetch_entry(remotes: Remotes, entry: str, *, may_be_base: bool) -> tuple[Files, str]:
    """The files, and the path among them that the entry means."""
    address, _, query = re.sub(r"(?i)^git::", "", entry).partition("?")
    if address.lower().startswith(("https://", "http://")) and (not may_be_base or address.endswith(SUFFIXES)):
        remotes.check(entry, address.rpartition("/")[0])
        name = posixpath.basename(address) or "file"
        return {name: remotes.fetch(entry, "", lambda _: ("", request(entry, remotes.check).body))}, name
    address = re.sub(r"(?i)^github\.com[:/]", "https://github.com/", address)
    host = found[0] if (found := _HOST.match(address)) else ""
    path, folder = next(filter(None, (re.match(end, address[len(host) :]) for end in _ENDS))).groups()
    # git has no such protocol, and would look for a program of that name.
    remotes.check("" if host.lower().startswith("oci:") else host + path)
    options = parse_qs(query)
    ref = (options.get("ref") or options.get("version") or [""])[0]
    content = remotes.fetch(host + path, ref, partial(_commit, host + path, ref))
    return msgspec.msgpack.decode(content, type=Files), folder.strip("/")


def _commit(url: str, ref: str, pin: Resolved | None) -> tuple[str, bytes]:
    with other_repository(url) as repository:

        def content(commit: str) -> bytes:
            tree = repository.tree(commit)
            entries = [entry for entry in tree.entries() if not entry.problem and entry.path.isprintable()]
            refuse_too_much(url, (entry.size for entry in entries))
            paths = [entry.path for entry in entries]
            return msgspec.msgpack.encode(dict(zip(paths, tree.read_many(paths), strict=True)))

        try:
            commit = repository.commit_of(pin.version if pin else ref)
            if commit is None:
                raise FetchFailed(f"it has no branch or tag {ref or 'HEAD'}")
            return commit, cache.by_name((url, commit), partial(content, commit))
        except GitFailed as error:
            raise FetchFailed(" ".join(error.stderr.split())) from None
