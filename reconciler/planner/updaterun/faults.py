"""The kinds of fault that several checks of a run share."""

from reconciler.api.clusters import cluster_key
from reconciler.api.meta import Key
from reconciler.model.findings import FieldPath, HubFault

REPLACE = "nothing in git can mend this run: replace it with one of a new name"


def damaged(code: str, what: str) -> HubFault:
    """A fault in the run's own status, which no change in git causes."""
    return HubFault(code, f"its status {what}", REPLACE)


class ClusterFault(HubFault):
    """A fault about one cluster. The words around its name are kept apart, so that like faults can be told as one."""

    def __init__(self, code: str, cluster: str, before: str, after: str, hint: str, culprit: Key, path: FieldPath):
        super().__init__(code, before + cluster + after, hint, culprit, path)
        self.cluster, self.before, self.after = cluster, before, after
        # It has another position in the same stage, perhaps only because another cluster has.
        self.reordered = False


def member_fault(code: str, cluster: str, what: str, hint: str, *, reordered: bool = False) -> ClusterFault:
    """A fault that lies with the MemberCluster itself, and whose message starts with its name."""
    fault = ClusterFault(code, cluster, "", f" {what}", hint, cluster_key(cluster), ())
    fault.reordered = reordered
    return fault
