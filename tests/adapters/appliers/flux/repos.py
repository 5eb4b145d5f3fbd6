"""A repository that Flux applies to a recorded hub, on which `shop` is rolled out to six clusters."""

from collections import namedtuple

import yaml

from tests.support import gitrepos
from tests.support.cli import run, run_json
from tests.support.recordings import Case

URL = "https://git.example/fleet.git"
SYNC, SHOP = "clusters/hub/flux-system/gotk-sync.yaml", "clusters/hub/shop.yaml"
PLACEMENT, WORKLOADS, WEB = (f"apps/shop/{name}.yaml" for name in ("placement", "workloads", "web"))
CONFIG = "hubVersion: latest\nstaleAfter: 0s\npaths: {manifests: clusters/hub}\n"
GROUPS = {
    "Kustomization": "kustomize.toolkit.fluxcd.io/v1",
    "HelmRelease": "helm.toolkit.fluxcd.io/v2",
    "ArtifactGenerator": "source.extensions.fluxcd.io/v1beta1",
}
OURS = {"kind": "GitRepository", "name": "flux-system"}


def flux(kind, name, namespace="flux-system", **spec):
    head = {"apiVersion": GROUPS.get(kind, "source.toolkit.fluxcd.io/v1"), "kind": kind}
    body = {**head, "metadata": {"name": name, "namespace": namespace}, "spec": {"interval": "5m", **spec}}
    return "---\n" + yaml.safe_dump(body, sort_keys=False)


def kustomization(name="shop", path="./apps/shop", **spec):
    return flux("Kustomization", name, **{"prune": True, "path": path, "sourceRef": OURS, **spec})


def sync(**repository):
    spec = {"url": "ssh://git@git.example/fleet", "ref": {"branch": "main"}, **repository}
    return flux("GitRepository", "flux-system", **spec) + kustomization("flux-system", "./clusters/hub")


def config_map(name, namespace="shop", kind="ConfigMap", **data):
    field = "stringData" if kind == "Secret" else "data"
    body = {"apiVersion": "v1", "kind": kind, "metadata": {"name": name, "namespace": namespace}, field: data}
    return "---\n" + yaml.safe_dump(body, sort_keys=False)


def placement(policy="PickAll", mark=None):
    annotations = f"\n  annotations: {{kustomize.toolkit.fluxcd.io/{mark}}}" if mark else ""
    return f"""\
apiVersion: placement.kubernetes-fleet.io/v1beta1
kind: ClusterResourcePlacement
metadata:
  name: shop{annotations}
spec:
  resourceSelectors: [{{group: "", version: v1, kind: Namespace, name: shop}}]
  policy:
    placementType: {policy}
  strategy:
    type: RollingUpdate
    rollingUpdate: {{maxUnavailable: 1, unavailablePeriodSeconds: 1}}
"""


def web(tag="1.0", replicas=2, mark=None, namespace="shop"):
    annotations = f"\n  annotations: {{kustomize.toolkit.fluxcd.io/{mark}}}" if mark else ""
    return f"""\
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  namespace: {namespace}
  labels: {{app: web}}{annotations}
spec:
  replicas: {replicas}
  selector:
    matchLabels: {{app: web}}
  template:
    metadata:
      labels: {{app: web}}
    spec:
      containers:
      - name: web
        image: example.com/web:{tag}
"""


FILES = {
    "reconciler.yaml": CONFIG,
    SYNC: sync(),
    "clusters/hub/flux-system/kustomization.yaml": "resources: [gotk-sync.yaml]\n",
    SHOP: kustomization(),
    PLACEMENT: placement(),
    WEB: web(),
    WORKLOADS: """\
apiVersion: v1
kind: Namespace
metadata: {name: shop}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: settings, namespace: shop, labels: {app: shop}}
data: {release: "1.0"}
""",
}

# `findings` has the errors and warnings as "code file:line", and `diff` all that clusters receive.
Review = namedtuple("Review", "tick findings diff emptied document")


def start(repo, files=None):
    hub = Case("status/healthy").write(repo.parent / "recorded") / "hub"
    repo.mkdir()
    hub.rename(repo / "hub")
    gitrepos.init(repo, {path: text for path, text in {**FILES, **(files or {})}.items() if text is not None})
    gitrepos.git(repo, "remote", "add", "origin", URL)
    return repo


def review(repo, change, env=None):
    gitrepos.git(repo, "switch", "--quiet", "--create", "change")
    gitrepos.commit(repo, change)
    _, document = run_json("plan", "--repo", repo, "--base", "main", env=env)
    heading = run("plan", "--repo", repo, "--base", "main", "-o", "markdown", env=env).stdout.partition("\n")[0]
    diffs = (o["diff"] for s in document["shipments"] for group in s["groups"] for o in group["objects"])
    emptied = {cluster for each in document["changes"]["placements"] for cluster in each["emptied"]}
    return Review("✅" in heading, grave(document), "\n".join(diffs), len(emptied), document)


def grave(document):
    found = (finding for finding in document["findings"] if finding["severity"] != "note")
    return [f"{finding['code']} {finding.get('file')}:{finding.get('line') or 0}" for finding in found]
