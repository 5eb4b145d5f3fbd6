"""Reading and writing the status folder."""

from reconciler.adapters.status.digests import manifests_digest
from reconciler.adapters.status.reading import read_prior_state, read_provenance, read_status
from reconciler.adapters.status.writing import StatusUpdate, write_status

__all__ = ["StatusUpdate", "manifests_digest", "read_prior_state", "read_provenance", "read_status", "write_status"]
