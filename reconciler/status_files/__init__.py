"""Reading and writing the status folder."""

from reconciler.status_files.digests import manifests_digest
from reconciler.status_files.reading import read_earlier, read_provenance, read_status
from reconciler.status_files.writing import StatusUpdate, write_status

__all__ = ["StatusUpdate", "manifests_digest", "read_earlier", "read_provenance", "read_status", "write_status"]
