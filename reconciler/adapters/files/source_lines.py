"""The line of source to show under a finding."""

import posixpath
import re
from functools import cache, cached_property

from reconciler.adapters.files.documents import parse_file
from reconciler.adapters.files.text import decode
from reconciler.adapters.files.tree import Tree
from reconciler.adapters.files.tree_paths import KUSTOMIZATION_NAMES, SUFFIXES, folders_above
from reconciler.api.secrets.objects import mask_text
from reconciler.api.yaml.limits import MIB
from reconciler.model.findings import Position
from reconciler.model.manifests import Manifests

_LONGEST = 400
# Searching a larger one for Secrets would hold up its refusal for seconds.
_LARGEST_FILE = MIB
# By text, not by structure, so that it holds for a mistyped Secret, an envelope, an override and a broken file alike.
_NAMES_A_SECRET = re.compile(r"secrets?\b(?!-)|secretGenerator|stringData|literals|passw|\btoken\b", re.IGNORECASE)
_HAS_DATA = re.compile(r"\bdata\b", re.IGNORECASE)


def _could_hold_a_secret(text: str) -> bool:
    return bool(_NAMES_A_SECRET.search(text) or _HAS_DATA.search(text))


class SourceLines:
    """The line at a position of a manifest. None if it has a credential, or is of what could be a Secret."""

    def __init__(self, tree: Tree, manifests: Manifests):
        self._tree, self._manifests = tree, manifests
        self._lines = cache(self._safe_lines)

    def __call__(self, position: Position) -> str | None:
        return self._lines(position.file).get(position.line) if position.line else None

    @cached_property
    def _files(self) -> set[str]:
        found = (finding.at.file for finding in self._manifests.findings if finding.at)
        return {*found, *(manifest.file for manifest in self._manifests.documents)}

    def _may_be_a_patch(self, file: str) -> bool:
        kustomizations = (posixpath.join(above, name) for above in folders_above(file) for name in KUSTOMIZATION_NAMES)
        return file.lower().endswith(SUFFIXES) and any(map(self._tree.entries, kustomizations))

    def _safe_lines(self, file: str) -> dict[int, str]:
        if file not in self._files and not self._may_be_a_patch(file):
            return {}
        if not any(not entry.problem and entry.size <= _LARGEST_FILE for entry in self._tree.entries(file)):
            return {}
        try:
            data = self._tree.read(file)
        except OSError:
            return {}
        text = decode(data, "replace").replace("\r\n", "\n")
        # A chart's values or a JSON patch do not say what they are for.
        if "\0" in text or not ("apiVersion" in text or file.endswith(KUSTOMIZATION_NAMES)):
            return {}
        kept = _lines_without_credentials(text)
        lines = {number: line for number, line in enumerate(text.split("\n"), 1) if line in kept}
        if not _could_hold_a_secret(text):
            return lines
        # Any other part of the file may be a piece of a Secret, cut off by a stray `---`.
        safe: dict[int, str] = {}
        hidden: set[int] = set()
        for document in parse_file(data, file).documents:
            numbers = range(document.line + 1, document.line + 2 + document.source.rstrip("\n").count("\n"))
            if _is_harmless(document.value, document.source):
                safe.update((number, lines[number]) for number in numbers if number in lines)
            else:
                hidden.update(numbers)
        return {number: line for number, line in safe.items() if number not in hidden}


def _lines_without_credentials(text: str) -> set[str]:
    """The lines that masking leaves alone, document by document, so that a broken one hides no other's structure."""
    masked = (mask_text(document) for document in re.split(r"(?m)^(?=---)", text))
    return {line for document in masked for line in document.split("\n") if len(line) <= _LONGEST}


def _is_harmless(value: object, source: str) -> bool:
    if not (isinstance(value, dict) and "apiVersion" in value and "kind" in value) or _NAMES_A_SECRET.search(source):
        return False
    return value["kind"] == "ConfigMap" or not _HAS_DATA.search(source)
