"""Small manifests, and short ways to look at what was loaded."""

from reconciler.adapters.manifests.loading import parse_manifests

HEAD = "apiVersion: example.com/v1\nkind: Thing\nmetadata: {name: a}\n"

PLACEMENT = """\
apiVersion: placement.kubernetes-fleet.io/v1beta1
kind: ClusterResourcePlacement
metadata:
  name: shop
spec:
  resourceSelectors:
  - {group: "", version: v1, kind: Namespace, name: shop}
  policy:
    placementType: PickN
    numberOfClusters: 2
"""

SECRET = """\
apiVersion: v1
kind: Secret
metadata:
  name: pin
stringData:
  pin: "424242"
"""


def thing(name):
    return HEAD.replace("name: a", f"name: {name}")


def parse(text, file="a.yaml"):
    return parse_manifests(text.encode() if isinstance(text, str) else text, file)


def names(manifests):
    return [each.body["metadata"]["name"] for each in manifests.documents]


def findings(manifests):
    """Each code with its file and line."""
    return [(each.code, each.at.file, each.at.line) for each in manifests.findings]
