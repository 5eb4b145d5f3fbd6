"""Digests that tie a status to its inputs."""

import hashlib
import json
from collections.abc import Iterable, Mapping

from reconciler.adapters.status.layout import is_ours
from reconciler.api.secrets.objects import mask_object
from reconciler.model.manifests import Manifests


def manifests_digest(manifests: Manifests) -> str:
    """The digest of the objects, whatever their files and order. Secrets are masked: a short one could be guessed."""
    objects = (json.dumps(mask_object(manifest.body), sort_keys=True) for manifest in manifests.documents)
    return _digest([*objects, *map(json.dumps, manifests.unreadable)])


def status_digest(files: Mapping[str, bytes]) -> str | None:
    """The digest of our files in a status folder, by their paths in it. None if there are none."""
    lines = [f"{hashlib.sha256(data).hexdigest()} {path}" for path, data in files.items() if is_ours(path)]
    return _digest(lines) if lines else None


def _digest(lines: Iterable[str]) -> str:
    return "sha256:" + hashlib.sha256("\n".join(sorted(lines)).encode(errors="backslashreplace")).hexdigest()
