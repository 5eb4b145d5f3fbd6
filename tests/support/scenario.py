"""A recording to bend: its manifests and its export as plain objects."""

import copy
import json

import msgspec

from reconciler.adapters.manifests.loading import parse_manifests
from reconciler.api.hub import TYPES, Hub, newest_time
from reconciler.api.meta import Ref
from reconciler.api.yaml.writer import dump_yaml
from reconciler.model.inputs import Inputs
from reconciler.model.prior_state import PriorState, RecordedRun
from reconciler.model.settings import Settings
from reconciler.planner.planning import plan
from tests.support.recordings import Case

API = "placement.kubernetes-fleet.io/v1beta1"
PREFIX = "kubernetes-fleet.io/"
NO_DELAYS = {"resource_changes_collection_duration": "0s", "resource_snapshot_creation_minimum_interval": "0s"}


def _matching(objects, kind, name):
    """A kind may be given by its end, such as "UpdateRun"."""
    return [each for each in objects if each["kind"].endswith(kind) and name in (None, each["metadata"]["name"])]


class Scenario:
    def __init__(self, name, folder="recordings"):
        case = Case(name, folder)
        self.documents, self.items, self.hub_version = case.documents(), case.items(), case.hub_version

    def git(self, kind, name=None):
        return _matching(self.documents, kind, name)[0]

    def hub(self, kind, name=None):
        return _matching(self.items, kind, name)[0]

    def all_on_hub(self, kind):
        return _matching(self.items, kind, None)

    def binding(self, cluster):
        return next(each for each in self.all_on_hub("Binding") if each["spec"]["targetCluster"] == cluster)

    def drop_from_git(self, kind, name=None):
        self.documents = [each for each in self.documents if each not in _matching(self.documents, kind, name)]

    def drop_from_hub(self, kind, name=None):
        self.items = [each for each in self.items if each not in _matching(self.items, kind, name)]

    def add(self, kind, name, spec, namespace=None, api=API):
        metadata = {"name": name, **({"namespace": namespace} if namespace else {})}
        self.documents.append({"apiVersion": api, "kind": kind, "metadata": metadata, "spec": spec})
        return self.documents[-1]

    def add_run(self, name, placement="shop", **spec):
        strategy = self.git("UpdateStrategy")["metadata"]["name"]
        spec = {"placementName": placement, "stagedRolloutStrategyName": strategy, "state": "Run", **spec}
        return self.add("ClusterStagedUpdateRun", name, spec)

    def add_cluster(self, name, **labels):
        identity = {"kind": "ServiceAccount", "name": f"agent-{name}", "namespace": "fleet-system"}
        cluster = self.add("MemberCluster", name, {"identity": identity}, api="cluster.kubernetes-fleet.io/v1beta1")
        cluster["metadata"]["labels"] = labels
        return cluster

    def relabel(self, name, **labels):
        """Puts a cluster of the hub into git, with other labels."""
        held = self.hub("MemberCluster", name)["metadata"]["labels"]
        return self.add_cluster(name, **{k: v for k, v in (held | labels).items() if not k.startswith(PREFIX)})

    def set_image(self, image):
        self.git("Deployment", "web")["spec"]["template"]["spec"]["containers"][0]["image"] = image

    def text(self):
        return "---\n".join(map(dump_yaml, self.documents))

    def line(self, finding):
        return self.text().splitlines()[finding.at.line - 1].strip()

    def export(self):
        objects = [msgspec.convert(each, TYPES[each["kind"]]) for each in self.items if each["kind"] in TYPES]
        return Hub.of(objects, newest_time(objects))

    def plan(self, prior=None, before=None, hub=None, **settings):
        manifests = parse_manifests(self.text().encode(), "all.yaml")
        settings = Settings(**{"hub_version": self.hub_version, **settings})
        return plan(Inputs(manifests, hub or self.export(), settings, prior or PriorState(), before))

    def write(self, repo):
        (repo / "manifests").mkdir(parents=True, exist_ok=True)
        (repo / "manifests/all.yaml").write_text(self.text())
        return self.write_export(repo)

    def write_export(self, repo):
        (repo / "hub").mkdir(exist_ok=True)
        (repo / "hub/export.json").write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": self.items}))
        return repo

    def copy(self):
        return copy.deepcopy(self)


def recorded(result):
    """What status files keep of a plan."""
    runs = {
        ref: RecordedRun(
            each.verdict,
            each.cause,
            each.run.metadata.uid,
            each.outline,
            each.plan_changes,
            each.unreviewed,
            each.finished,
        )
        for ref, each in result.runs.items()
    }
    return PriorState(runs, json_round_trip(result.inventory))


def json_round_trip(inventory):
    return {key: json.loads(json.dumps(fields)) for key, fields in inventory.items()}


def ref(text):
    namespace, _, name = text.rpartition("/")
    return Ref(namespace, name)


def outcome(result, run):
    return result.runs[ref(run)].verdict, result.runs[ref(run)].cause


def codes(result, *severities):
    """Of errors and warnings, unless severities are given."""
    return {each.code for each in result.findings if each.severity in (severities or ("error", "warning"))}


def only(result, code):
    (finding,) = (each for each in result.findings if each.code == code)
    return finding


def condition(type_, status="True", generation=1, **more):
    time = "2026-12-25T10:00:00Z"
    return {"type": type_, "status": status, "observedGeneration": generation, "lastTransitionTime": time, **more}
