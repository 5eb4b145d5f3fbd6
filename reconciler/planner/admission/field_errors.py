"""What is wrong with one manifest, before it has a position."""

import re
from collections.abc import Hashable, Iterable, Iterator
from typing import NamedTuple

from reconciler.api.meta import Key
from reconciler.api.secrets import mask_text
from reconciler.model.codes import finding
from reconciler.model.findings import FieldPath, Finding
from reconciler.model.manifests import Manifest

REFUSED = "refused-"
_VARIABLE = re.compile(r"\$\{\w+(:[=-][^}]*)?\}")
_SUBSTITUTE = "variables are not filled in; write the value, or pipe `flux envsubst` to `--manifests -`"
_PLAIN_NAME = re.compile(r"[\w-]+")


class Fault(NamedTuple):
    code: str
    path: FieldPath
    message: str
    hint: str
    # For an unknown field, the one of which it is probably a misspelling.
    meant: str | None = None

    @property
    def refuses(self) -> bool:
        return self.code.startswith(REFUSED)

    def finding(self, manifest: Manifest, key: Key | None) -> Finding:
        message = f"{key or shortened(manifest.body['kind'])}: {self.message}"
        at, text = manifest.locate(self.path)
        hint = _SUBSTITUTE if self.refuses and _VARIABLE.search(text or "") else self.hint
        return finding(self.code, message, hint, at, key)


def dotted(path: FieldPath) -> str:
    """A path as Kubernetes prints it: `spec.stages[0].name`."""
    parts = (f".{part}" if _is_plain(part) else f"[{shortened(str(part))}]" for part in path)
    return "".join(parts).removeprefix(".")


def _is_plain(part: str | int) -> bool:
    return isinstance(part, str) and len(part) < 80 and _PLAIN_NAME.fullmatch(part) is not None


def shortened(text: str) -> str:
    # Masked first: the start of a URL may have its password, and not the `@` that tells so.
    text = mask_text(text)
    return text if len(text) <= 80 else text[:77] + "..."


def quoted(text: str) -> str:
    return repr(shortened(text))


def either(choices: Iterable[str]) -> str:
    *others, last = choices
    return f"{', '.join(others)} or {last}" if others else last


def repeats(items: Iterable[Hashable]) -> Iterator[tuple[int, int]]:
    """The index of each item that was there before, with the index of the first."""
    seen: dict[Hashable, int] = {}
    for index, item in enumerate(items):
        if seen.setdefault(item, index) != index:
            yield index, seen[item]
