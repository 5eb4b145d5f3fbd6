"""A repository whose run shop-1-1 waits for an approval, and a branch that changes it."""

from tests.support import gitrepos
from tests.support.recordings import Case


class AgelessCase(Case):
    """A review would fail on an export as old as the recording."""

    @property
    def files(self):
        return {**super().files, "reconciler.yaml": b"staleAfter: 0s\n"}


CASE = AgelessCase("lifecycle/09-second-awaiting-approval")
CLUSTER_FILE = "manifests/clusters/canary-us.yaml"


def cluster(env="canary", extra=""):
    return {
        CLUSTER_FILE: f"""\
apiVersion: cluster.kubernetes-fleet.io/v1beta1
kind: MemberCluster
metadata:
  name: canary-us
  labels:
    env: {env}
    region: us
    order: '1'{extra}
spec:
  identity:
    kind: ServiceAccount
    name: agent-canary-us
    namespace: fleet-system
"""
    }


RELABEL = cluster("prod")
HARMLESS = cluster(extra="\n    team: payments")


def checkout(repo, change=RELABEL, base=None, folder=""):
    """As CI leaves it: the change is checked out, and the target is origin/main."""
    files = {**CASE.files, **cluster(), **(base or {})}
    gitrepos.init(repo, {folder + path: data for path, data in files.items()})
    gitrepos.git(repo, "update-ref", "refs/remotes/origin/main", "HEAD")
    gitrepos.git(repo, "switch", "--quiet", "--create", "change")
    gitrepos.commit(repo, {folder + path: data for path, data in change.items()}, "Move canary-us to prod")
    return repo
