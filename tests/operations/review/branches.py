"""A recorded hub on main, and a branch to make changes on."""

from tests.support import gitrepos
from tests.support.cli import run, run_json
from tests.support.recordings import Case

PLACEMENTS, RUNS, WORKLOADS = (f"manifests/{name}.yaml" for name in ("placements", "runs", "workloads"))
# Recordings are old, and snapshot delays would make every new run ship old content.
CONFIG = "staleAfter: 0s\nresourceChangesCollectionDuration: 0s\nresourceSnapshotCreationMinimumInterval: 0s\n"


def cluster(name, **labels):
    listed = ", ".join(f"{key}: '{value}'" for key, value in labels.items())
    return f"""\
apiVersion: cluster.kubernetes-fleet.io/v1beta1
kind: MemberCluster
metadata:
  name: {name}
  labels: {{{listed}}}
spec:
  identity: {{kind: ServiceAccount, name: agent-{name}, namespace: fleet-system}}
"""


def a_run(name, strategy="rings", placement="shop", state="Run"):
    return f"""\
apiVersion: placement.kubernetes-fleet.io/v1beta1
kind: ClusterStagedUpdateRun
metadata:
  name: {name}
spec:
  placementName: {placement}
  stagedRolloutStrategyName: {strategy}
  state: {state}
"""


RELABEL = {"manifests/clusters.yaml": cluster("canary-us", env="prod", region="us", order=1)}


class Branch:
    def __init__(self, repo, case, files=None):
        self.repo = gitrepos.init(Case(case).write(repo), {"reconciler.yaml": CONFIG, **(files or {})})
        self.git("checkout", "--quiet", "-b", "change")

    def git(self, *arguments):
        return gitrepos.git(self.repo, *arguments)

    def read(self, path):
        return (self.repo / path).read_text()

    def edited(self, path, old, new):
        assert old in self.read(path)
        return {path: self.read(path).replace(old, new)}

    def commit(self, files):
        gitrepos.commit(self.repo, files)

    def edit(self, path, old, new):
        self.commit(self.edited(path, old, new))

    def on_main(self, files, merge=True):
        """Moves the base on, and with `merge` the branch too."""
        self.git("checkout", "--quiet", "main")
        self.commit(files)
        self.git("checkout", "--quiet", "change")
        if merge:
            self.git("merge", "--quiet", "--no-edit", "main")

    def plan(self, *options, **how):
        return run("plan", "--repo", self.repo, "--base", "main", *options, **how)

    def json(self, *options):
        return run_json("plan", "--repo", self.repo, "--base", "main", *options)


def codes(findings):
    return [finding["code"] for finding in findings]


def changed(document, what):
    return {each["name"]: each["change"] for each in document["changes"][what]}


ONLY_PROD = """
    affinity:
      clusterAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          clusterSelectorTerms: [{labelSelector: {matchLabels: {env: prod}}}]"""
