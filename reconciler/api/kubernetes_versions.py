"""The Kubernetes releases against whose schemas workloads can be checked."""

import re

VERSIONS = tuple(f"1.{minor}" for minor in range(25, 38))
# Without the setting: what this release takes is fine, and what only the newest takes is a warning.
DEFAULT = "1.34"
UNCHECKED = "none"


def known_version(text: str) -> str | None:
    """`1.33` for itself, `v1.33.2` and `1.33.2-gke.100`. None if we have no such schemas."""
    if text == UNCHECKED:
        return text
    match = re.fullmatch(r"v?(1\.\d+)(\.\d+\S*)?", text)
    return match[1] if match and match[1] in VERSIONS else None
