"""Reviews of changes that the hub's or a member's API server refuses, and of selections that rest on a guess."""

import pytest

from tests.operations.review.branches import PLACEMENTS, WORKLOADS, Branch, codes
from tests.support.programs import need

OVERRIDE = "manifests/tune.yaml"
ISSUER = "apiVersion: cert-manager.io/v1\nkind: ClusterIssuer\nmetadata: {name: internal}\nspec: {selfSigned: {}}\n"
WIDGET = "apiVersion: example.com/v1\nkind: Widget\nmetadata: {name: a, namespace: shop}\nspec: {size: 1}\n"


def override(*patches):
    return {
        OVERRIDE: """\
apiVersion: placement.kubernetes-fleet.io/v1beta1
kind: ResourceOverride
metadata: {name: tune, namespace: shop}
spec:
  placement: {name: shop}
  resourceSelectors: [{group: apps, version: v1, kind: Deployment, name: web}]
  policy:
    overrideRules:
    - clusterSelector: {clusterSelectorTerms: [{labelSelector: {matchLabels: {env: canary}}}]}
      jsonPatchOverrides:
"""
        + "".join(f"      - {patch}\n" for patch in patches)
    }


@pytest.fixture
def healthy(tmp_path):
    """A rolling placement without overrides, at rest on six clusters."""
    return Branch(tmp_path / "repo", "status/healthy")


def only_finding(branch):
    """The exit code, the one finding, and the line that it points at."""
    exit_code, plan = branch.json()
    # A stalled rollout only follows from the fault.
    (finding,) = (found for found in plan["findings"] if found["code"] != "rollout-stalls")
    return exit_code, finding, branch.read(finding["file"]).splitlines()[finding["line"] - 1].strip()


def test_a_misspelt_field_is_refused(healthy):
    healthy.edit(WORKLOADS, "replicas:", "replica:")
    exit_code, finding, line = only_finding(healthy)
    assert (exit_code, finding["code"], line[:8]) == (1, "refused-unknown-field", "replica:")


def test_a_selector_cannot_change(healthy):
    healthy.edit(WORKLOADS, "app: web", "app: web2")
    exit_code, finding, line = only_finding(healthy)
    assert (exit_code, finding["code"], line) == (1, "refused-update", "app: web2")


@pytest.mark.parametrize(
    ("patches", "says"),
    [
        (['{op: replace, path: /spec/replicas, value: "${MEMBER-CLUSTER-LABEL-KEY-order}"}'], "must be a whole number"),
        (["{op: replace, path: /spec/strategy/type, value: Recreate}"], "rollingUpdate cannot be set"),
        (
            [
                "{op: add, path: /spec/template/metadata/labels/ring, value: a}",
                "{op: add, path: /spec/selector/matchLabels/ring, value: a}",
            ],
            "spec.selector cannot be changed",
        ),
    ],
)
def test_an_override_that_members_refuse_is_blamed(healthy, patches, says):
    healthy.commit(override(*patches, "{op: add, path: /spec/minReadySeconds, value: 5}"))
    exit_code, finding, line = only_finding(healthy)
    assert (exit_code, finding["code"], line) == (1, "member-refuses", f"- {patches[-1]}")
    assert finding["message"].startswith("canary-eu, canary-us would refuse Deployment/shop/web after rule 1 of")
    assert says in finding["message"]


def test_a_sound_override_has_no_finding(healthy):
    healthy.commit(override("{op: replace, path: /spec/replicas, value: 5}"))
    assert healthy.json()[1]["findings"] == []


def test_a_selector_beside_a_like_name_is_doubted(healthy):
    placement = healthy.read(PLACEMENTS).split("---")[0].replace("name: shop", "name: biling")
    healthy.commit(
        {"manifests/b.yaml": f"{placement}---\n{{apiVersion: v1, kind: Namespace, metadata: {{name: billing}}}}"}
    )
    _, finding, line = only_finding(healthy)
    assert (finding["code"], finding["hint"]) == ("selector-matches-nothing", "did you mean billing?")
    assert line == "name: biling"


@pytest.mark.parametrize("kind", ["ClusterIssuer", "Issuer"])
def test_a_namespace_that_kustomize_stamped_tells_no_scope(healthy, kind):
    need("kustomize")
    files = {
        "kustomization.yaml": "namespace: shop\nresources: [i.yaml]\n",
        "i.yaml": ISSUER.replace("ClusterIssuer", kind),
    }
    healthy.commit({f"manifests/certs/{name}": text for name, text in files.items()})
    assert codes(healthy.json()[1]["findings"]) == ["scope-unknown"]


def test_an_unknown_kind_is_named_and_keeps_the_tick(healthy):
    healthy.commit({"manifests/widget.yaml": WIDGET})
    comment = healthy.plan("-o", "markdown").stdout
    assert "✅" in comment
    assert "no schema was there to check them: Widget" in comment
