"""Where each record is kept, relative to the status folder."""

import hashlib
import re

from reconciler.api.meta import Ref

RUNS, PLACEMENTS = "runs/", "placements/"
PROVENANCE, FLEET, INVENTORY, OVERVIEW = "provenance.yaml", "fleet.yaml", "inventory.json", "README.md"

# Kubernetes allows 253 characters, which with the suffix is more than a file system takes.
_NAME = re.compile(r"[a-z0-9][a-z0-9.-]{0,199}")
_NAMESPACE = re.compile(r"[a-z0-9][a-z0-9-]{0,62}")


def path_of(section: str, ref: Ref) -> str:
    folder = _segment(ref.namespace, _NAMESPACE) + "/" if ref.namespace else ""
    return f"{section}{folder}{_segment(ref.name, _NAME)}.yaml"


def _segment(name: str, plain: re.Pattern[str]) -> str:
    """A plain name as it is, or else a stand-in with an `_`. The file itself holds the true name."""
    if plain.fullmatch(name):
        return name
    digest = hashlib.sha256(name.encode(errors="backslashreplace")).hexdigest()
    return f"{re.sub('[^a-z0-9]+', '-', name.lower()).strip('-')[:60]}_{digest[:16]}"


def is_ours(path: str) -> bool:
    """Whether we write this file. Others in the folder, such as CODEOWNERS, are left as they are."""
    is_record = path.startswith((RUNS, PLACEMENTS)) and path.endswith(".yaml")
    return is_record or path in (PROVENANCE, FLEET, INVENTORY, OVERVIEW)
