"""The inputs of a source that is not built."""

import posixpath
import re
from collections.abc import Iterable

from reconciler.adapters.appliers.context import Context
from reconciler.adapters.files.text import decode
from reconciler.api.yaml.limits import MIB

_WAY_OUT = re.compile(r"(?<![\w./-])(?:\./)?\.\./[\w./-]*")


def watch_inputs(context: Context, paths: Iterable[str]) -> None:
    """Marks what a tool that is not run may read: these paths, and all that their files name with `../`."""
    pending, seen = list(paths), set[str]()
    while pending:
        for entry in context.tree.entries(pending.pop()):
            if entry.path not in seen and not entry.problem and entry.size <= MIB and not entry.path.endswith(".md"):
                seen.add(entry.path)
                named = _WAY_OUT.findall(decode(context.tree.read(entry.path), "replace"))
                found = (posixpath.normpath(posixpath.join(posixpath.dirname(entry.path), path)) for path in named)
                pending += (path for path in found if path.partition("/")[0] not in (".", ".."))
