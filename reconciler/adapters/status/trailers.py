"""The trailers of a status commit: an index into its files, which hold every fact."""

import hashlib
from collections.abc import Iterable

from msgspec.structs import replace

from reconciler.analysis.status.documents import Provenance

VERSION, SOURCE, CHECKSUM = "Reconciler-Version", "Reconciler-Source", "Reconciler-Checksum"


def trailers(provenance: Provenance) -> dict[str, str]:
    """The trailers for a provenance. The checksum tells a source that a rebase has dropped from an edited one."""
    source = provenance.source_commit or ""
    claims = (provenance.tool_version, source, provenance.manifests_digest, provenance.export_digest)
    checksum = hashlib.sha256("\n".join(claims).encode()).hexdigest()[:16]
    return {VERSION: provenance.tool_version, **({SOURCE: source} if source else {}), CHECKSUM: checksum}


def parse(lines: Iterable[str]) -> dict[str, str]:
    """Ours among a commit's trailers. The values of a repeated one are joined."""
    found: dict[str, str] = {}
    for name, _, value in (line.partition(": ") for line in lines):
        if name.title() in (VERSION, SOURCE, CHECKSUM):
            found[name.title()] = f"{found.get(name.title(), '')} {value}".strip()
    return found


def contradiction(claimed: dict[str, str], provenance: Provenance) -> str | None:
    """How a commit's trailers disagree with its provenance. A squash may drop them all, but it alters none."""
    expected = trailers(replace(provenance, source_commit=provenance.source_commit or claimed.get(SOURCE)))
    if not claimed or claimed == expected:
        return None
    for name in (VERSION, SOURCE):
        if claimed.get(name) != expected.get(name):
            return f"the trailer {name} is {claimed.get(name, 'absent')}, but this file says {expected.get(name)}"
    return f"the trailer {CHECKSUM} does not match: it, the trailer {SOURCE} or a digest in this file was changed"
