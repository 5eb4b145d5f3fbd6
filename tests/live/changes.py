"""Seeded random changes to one scenario's manifests. Its names and cluster labels all begin with its own name."""

import copy
import random

from tests.live.fleet import MEMBERS, member_cluster
from tests.live.mirror import PLACEMENT

RINGS = ("a", "b", "c")
_PLACED = ("ConfigMap", "Deployment", "PersistentVolumeClaim")
_EDITS = []


def edit(weight):
    """Marks a method that changes the manifests, or raises IndexError, before it does, if it finds nothing to edit."""

    def register(method):
        _EDITS.extend([method] * weight)
        return method

    return register


class Manifests:
    def __init__(self, seed):
        self.name, self._random, self._count = f"s{seed}", random.Random(seed), 0
        self._pick, self._namespace = self._random.choice, f"{self.name}-app"
        self._ring, self._zone = f"{self.name}-ring", f"{self.name}-zone"
        self.bodies = [
            member_cluster(name, {self._ring: ring, self._zone: self._pick(("east", "west"))})
            for name, ring in zip(MEMBERS, self._random.sample((*RINGS, "a"), 4), strict=True)
        ]

    def start(self):
        """A Namespace with workloads, placed as a whole or by a ResourcePlacement."""
        self.bodies.append({"apiVersion": "v1", "kind": "Namespace", "metadata": self._metadata(self._namespace)})
        del self.bodies[-1]["metadata"]["namespace"]
        self.add_config_map()
        self.add_deployment()
        for extra in (self.add_claim, self.add_envelope):
            if self._chance(0.4):
                extra()
        self._is_namespaced = self._chance(0.4)
        if self._is_namespaced:
            selector = {**_selector("Namespace", self._namespace), "selectionScope": "NamespaceOnly"}
            spec = {"resourceSelectors": [selector], "policy": self._policy("PickAll"), "strategy": self._rolling()}
            self._add("ClusterResourcePlacement", "namespace", spec)
        self._place([_selector(kind) for kind in (*_PLACED, "ResourceEnvelope")], is_external=self._chance(0.3))
        if self._chance(0.5):
            self.add_override()
        self._maybe_run(1)
        return ["start"]

    def change(self):
        """Makes one or two edits, and names them."""
        done, wanted = [], self._pick((1, 1, 2))
        while len(done) < wanted:
            method, before = self._pick(_EDITS), copy.deepcopy(self.bodies)
            try:
                method(self)
            except IndexError:
                continue
            if self.bodies != before:
                done.append(method.__name__)
        return done + self._maybe_run(0.6)

    def end(self):
        self.bodies = self._all("MemberCluster")
        return ["end"]

    @edit(3)
    def bump_image(self):
        self._container()["image"] = self._fresh("example.com/web:")

    @edit(2)
    def break_image(self):
        self._container()["image"] = self._fresh("example.com/web") + ":broken"

    @edit(1)
    def scale(self):
        self._pick(self._workloads("Deployment"))["spec"]["replicas"] += 1

    @edit(2)
    def edit_config_map(self):
        self._pick(self._workloads("ConfigMap"))["data"]["release"] = self._fresh("v")

    @edit(1)
    def add_config_map(self):
        self.bodies.append(self._config_map())

    @edit(1)
    def add_deployment(self):
        pods = {"app": "web"}
        containers = [{"name": "web", "image": self._fresh("example.com/web:")}]
        template = {"metadata": {"labels": {**pods, "tier": "front"}}, "spec": {"containers": containers}}
        spec = {"replicas": 2, "selector": {"matchLabels": pods}, "template": template}
        metadata = self._metadata(self._fresh("web-"))
        self.bodies.append({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": spec})

    @edit(1)
    def add_claim(self):
        spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
        metadata = self._metadata(self._fresh("data-"))
        self.bodies.append({"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": metadata, "spec": spec})

    @edit(2)
    def remove_workload(self):
        self.bodies.remove(self._pick(self._all(*_PLACED, "ResourceEnvelope")))

    @edit(1)
    def add_envelope(self):
        self._wrap(self._config_map())

    @edit(2)
    def move_into_envelope(self):
        self.bodies.remove(body := self._pick(self._all(*_PLACED)))
        self._wrap(body)

    @edit(2)
    def rename_envelope(self):
        self._pick(self._all("ResourceEnvelope"))["metadata"]["name"] = self._fresh("box-")

    @edit(2)
    def dissolve_envelope(self):
        self.bodies.remove(envelope := self._pick(self._all("ResourceEnvelope")))
        self.bodies += envelope["data"].values()

    @edit(4)
    def add_override(self):
        """The hub lets only one override of a kind select an object."""
        placement = self._pick(self._all("ClusterResourcePlacement", "ResourcePlacement"))
        taken = [name for body in self._all("ResourceOverride", "ClusterResourceOverride") for name in _selected(body)]
        free = self._all("Namespace", "ConfigMap", "Deployment")
        target = self._pick([body for body in free if body["metadata"]["name"] not in taken])
        selectors = [_selector(target["kind"], target["metadata"]["name"])]
        spec = {"policy": {"overrideRules": [self._rule(target["kind"])]}}
        is_namespaced = placement["kind"] == "ResourcePlacement"
        if target["kind"] == "Namespace":
            kind, spec["clusterResourceSelectors"] = "ClusterResourceOverride", selectors
        else:
            kind, spec["resourceSelectors"] = "ResourceOverride", selectors
        if self._chance(0.8) and not (is_namespaced and target["kind"] == "Namespace"):
            scope = "Namespaced" if is_namespaced else "Cluster"
            spec["placement"] = {"name": placement["metadata"]["name"], "scope": scope}
        # The name comes back if the object's override is deleted and added again.
        self._add(kind, target["metadata"]["name"].removeprefix(f"{self.name}-"), spec)

    @edit(4)
    def edit_override(self):
        spec = self._pick(self._all("ResourceOverride", "ClusterResourceOverride"))["spec"]
        (selector,) = spec.get("resourceSelectors") or spec["clusterResourceSelectors"]
        spec["policy"]["overrideRules"] = [self._rule(selector["kind"]) for _ in range(self._pick((1, 1, 2)))]

    @edit(3)
    def delete_override(self):
        self.bodies.remove(self._pick(self._all("ResourceOverride", "ClusterResourceOverride")))

    @edit(4)
    def relabel(self):
        key, values = self._pick(((self._ring, RINGS), (self._zone, ("east", "west", "north"))))
        self._pick(self._all("MemberCluster"))["metadata"]["labels"][key] = self._pick(values)

    @edit(5)
    def change_policy(self):
        spec = self._pick(self._placements())["spec"]
        spec["policy"] = self._policy(spec["policy"]["placementType"])

    @edit(2)
    def change_limits(self):
        strategy = self._pick(self._placements("RollingUpdate"))["spec"]["strategy"]
        strategy.update(self._rolling())

    @edit(2)
    def change_apply_strategy(self):
        self._pick(self._placements())["spec"]["strategy"]["applyStrategy"] = self._pick(
            (
                {"type": "ReportDiff"},
                {"type": "ClientSideApply"},
                {"type": "ServerSideApply", "serverSideApplyConfig": {"force": True}},
                {"type": "ClientSideApply", "allowCoOwnership": True},
                {"type": "ClientSideApply", "whenToTakeOver": "Never"},
                {"type": "ClientSideApply", "whenToApply": "IfNotDrifted"},
            )
        )

    @edit(2)
    def add_placement(self):
        self._place([_selector(self._pick(self._all(*_PLACED))["kind"])], is_external=False)

    @edit(2)
    def hand_over(self):
        """A kind goes from one ResourcePlacement to a new one."""
        selectors = self._pick([body["spec"]["resourceSelectors"] for body in self._all("ResourcePlacement")])
        selectors.remove(selector := self._pick(selectors[1:]))
        self._place([selector], is_external=False)

    @edit(1)
    def rename_placement(self):
        self._pick(self._placements("RollingUpdate"))["metadata"]["name"] = self._fresh(f"{self.name}-place-")

    @edit(2)
    def delete_placement(self):
        self.bodies.remove(self._pick(self._placements()[1:] and self._placements()))

    def _maybe_run(self, probability):
        """A new run takes the place of the last."""
        external = self._placements("External")
        if not external or not self._chance(probability):
            return []
        prefix = "" if external[0]["kind"] == "ResourcePlacement" else "Cluster"
        if not self._all(f"{prefix}StagedUpdateStrategy"):
            first = {"name": "first", "labelSelector": self._in_rings(RINGS[:1]), "maxConcurrency": self._pick((1, 2))}
            rest = {"name": "rest", "labelSelector": self._in_rings(RINGS[1:]), "maxConcurrency": 4}
            self._add(f"{prefix}StagedUpdateStrategy", "rings", {"stages": [first, rest]})
        self.bodies = [body for body in self.bodies if not body["kind"].endswith("Run")]
        spec = {"placementName": external[0]["metadata"]["name"], "stagedRolloutStrategyName": f"{self.name}-rings"}
        self._add(f"{prefix}StagedUpdateRun", self._fresh("run-"), {**spec, "state": "Run"})
        return ["run"]

    def _place(self, selectors, is_external):
        kind = "ResourcePlacement" if self._is_namespaced else "ClusterResourcePlacement"
        spec = {
            "resourceSelectors": selectors if self._is_namespaced else [_selector("Namespace", self._namespace)],
            "policy": self._policy(self._pick(("PickAll", "PickAll", "PickN", "PickFixed"))),
            "strategy": {"type": "External"} if is_external else self._rolling(),
        }
        self._add(kind, self._fresh("place-"), spec)

    def _policy(self, type_):
        policy = {"placementType": type_}
        if type_ == "PickFixed":
            return {**policy, "clusterNames": self._random.sample(MEMBERS, self._pick((1, 2, 3)))}
        if type_ == "PickN":
            policy["numberOfClusters"] = self._pick((1, 2, 3))
        if self._chance(0.6):
            terms = {"clusterSelectorTerms": [{"labelSelector": self._some_rings()}]}
            policy["affinity"] = {"clusterAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": terms}}
        return policy

    def _rolling(self):
        limits = {"maxUnavailable": self._pick((0, 1, 1, 1, 2, "25%", "50%", "100%")), "unavailablePeriodSeconds": 1}
        return {"type": "RollingUpdate", "rollingUpdate": {**limits, "maxSurge": self._pick((0, 1, 1, "25%", "100%"))}}

    def _rule(self, kind):
        terms = [{"labelSelector": self._some_rings()}] if self._chance(0.6) else []
        rule = {"clusterSelector": {"clusterSelectorTerms": terms}}
        if kind != "Namespace" and self._chance(0.15):
            return {**rule, "overrideType": "Delete"}
        text = self._pick((self._fresh("v"), "${MEMBER-CLUSTER-NAME}", f"${{MEMBER-CLUSTER-LABEL-KEY-{self._zone}}}"))
        image = "/spec/template/spec/containers/0/image"
        patches = {
            "Namespace": [("/metadata/labels/note", text)],
            "ConfigMap": [("/data/note", text)],
            "Deployment": [
                ("/spec/replicas", self._pick((3, 5))),
                (image, f"example.com/web:{text}"),
                (image, self._fresh("example.com/web") + ":broken"),
                ("/spec/selector/matchLabels/tier", "front"),
            ],
        }
        path, value = self._pick(patches[kind])
        return {**rule, "jsonPatchOverrides": [{"op": "add", "path": path, "value": value}]}

    def _some_rings(self):
        return self._in_rings(self._random.sample(RINGS, self._pick((1, 2, 2))))

    def _in_rings(self, rings):
        return {"matchExpressions": [{"key": self._ring, "operator": "In", "values": list(rings)}]}

    def _add(self, kind, name, spec):
        metadata = {"name": f"{self.name}-{name}"}
        if not kind.startswith("Cluster"):
            metadata["namespace"] = self._namespace
        self.bodies.append({"apiVersion": f"{PLACEMENT}/v1beta1", "kind": kind, "metadata": metadata, "spec": spec})

    def _wrap(self, body):
        envelope = {"apiVersion": f"{PLACEMENT}/v1beta1", "kind": "ResourceEnvelope"}
        self.bodies.append({**envelope, "metadata": self._metadata(self._fresh("box-")), "data": {"item.yaml": body}})

    def _config_map(self):
        metadata = self._metadata(self._fresh("settings-"))
        return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"release": "v0"}}

    def _metadata(self, name):
        return {"name": name, "namespace": self._namespace, "labels": {"app": "shop"}}

    def _container(self):
        return self._pick(self._workloads("Deployment"))["spec"]["template"]["spec"]["containers"][0]

    def _all(self, *kinds):
        return [body for body in self.bodies if body["kind"] in kinds]

    def _workloads(self, kind):
        wrapped = (body for envelope in self._all("ResourceEnvelope") for body in envelope["data"].values())
        return [body for body in (*self.bodies, *wrapped) if body["kind"] == kind]

    def _placements(self, strategy=None):
        found = self._all("ClusterResourcePlacement", "ResourcePlacement")
        return [body for body in found if strategy in (None, body["spec"]["strategy"]["type"])]

    def _fresh(self, prefix):
        self._count += 1
        return f"{prefix}{self._count}"

    def _chance(self, probability):
        return self._random.random() < probability


def _selector(kind, name=None):
    group, version = {"Deployment": ("apps", "v1"), "ResourceEnvelope": (PLACEMENT, "v1beta1")}.get(kind, ("", "v1"))
    return {"group": group, "version": version, "kind": kind, **({"name": name} if name else {})}


def _selected(override):
    spec = override["spec"]
    return [selector["name"] for selector in spec.get("resourceSelectors") or spec["clusterResourceSelectors"]]
