"""The trailers of a status commit: an index into its files, which hold every fact."""

import hashlib

from reconciler.record.documents import Provenance

VERSION, SOURCE, CHECKSUM = "Reconciler-Version", "Reconciler-Source", "Reconciler-Checksum"


def trailers(provenance: Provenance) -> dict[str, str]:
    """After a rebase the source names a commit that is gone. The checksum tells that from an edited trailer."""
    source = provenance.source_commit or ""
    claims = (provenance.tool_version, source, provenance.manifests_digest, provenance.export_digest)
    checksum = hashlib.sha256("\n".join(claims).encode()).hexdigest()[:16]
    return {VERSION: provenance.tool_version, **({SOURCE: source} if source else {}), CHECKSUM: checksum}
