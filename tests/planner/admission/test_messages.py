"""What a person reads: every fault at once, where it is, and the fix."""

import pytest

from reconciler.api.meta import Key
from reconciler.model.settings import Settings
from reconciler.planner.admission import identities
from tests.planner.admission.samples import (
    GROUP,
    admitted,
    changed,
    codes,
    manifests_of,
    placement,
    run,
    strategy,
    workload,
)

FAULTY = """\
apiVersion: placement.kubernetes-fleet.io/v1beta1
kind: ClusterStagedUpdateStrategy
metadata:
  name: waves
  labels: {country: no}
spec:
  stages:
    - name: prod-eu
      labelSelector:
        matchLabels:
          version: 1.10
      afterStageTask: []
    - name: last
      matchLabels: {env: prod}
      afterStageTasks:
        - type: TimedWait
"""


def test_all_faults_come_at_once_with_line_and_fix():
    # The helper puts `---` on line 1.
    found = sorted((each.at.line - 1, each.code, each.hint) for each in admitted(FAULTY).findings)
    assert found == [
        (5, "refused-type", 'quote it: "no"'),
        (8, "refused-value", "use lower-case letters and digits only, without hyphens"),
        (11, "refused-type", 'quote it: "1.10"'),
        (12, "refused-unknown-field", "did you mean afterStageTasks?"),
        (14, "refused-unknown-field", "it belongs under labelSelector"),
        (16, "refused-task", "add one, such as waitTime: 10m"),
    ]


HINTS = {
    "kind": (run() | {"kind": "ClusterStagedUpdateRn"}, "did you mean ClusterStagedUpdateRun?"),
    "version": (run(version="v1beta2"), f"use {GROUP}/v1beta1"),
    "group": (
        run() | {"apiVersion": "placement.kubefleet.io/v1"},
        f"did you mean ClusterStagedUpdateRun in {GROUP}/v1?",
    ),
    "no-group": (run() | {"apiVersion": "v1beta1"}, f"did you mean ClusterStagedUpdateRun in {GROUP}/v1beta1?"),
    "built-in": (workload("v1", "Deployment"), "did you mean Deployment in apps/v1?"),
    "removed-version": (workload("batch/v1beta1", "CronJob"), "use batch/v1"),
    "old-state": (run(state="Execute"), "did you mean Run?"),
    "case": (run(state="stop"), "did you mean Stop?"),
    "misspelt-is-not-missing": (
        placement(policy={"placementType": "PickN", "numberOfCluster": 1}),
        "did you mean numberOfClusters?",
    ),
    "quoted-number": (placement(policy={"placementType": "PickN", "numberOfClusters": "3"}), "remove the quotes: 3"),
    "label-in-selector": (strategy(labelSelector={"env": "prod"}), "labels belong under matchLabels"),
    "shortened-field": (run(snapshotIndex="0"), "did you mean resourceSnapshotIndex?"),
    "selector-group": (
        placement(resourceSelectors=[{"group": "core", "version": "v1", "kind": "Namespace"}]),
        'did you mean group: "", version: v1, kind: Namespace?',
    ),
    "unindented": (run() | {"state": "Run"}, "indent it under spec"),
    "only-in-beta": (strategy("v1alpha1", maxConcurrency=2), "v1alpha1 lacks this field; write the object as v1beta1"),
    "metadata": (changed(run(), "metadata.label", {}), "did you mean labels?"),
}


@pytest.mark.parametrize(("body", "hint"), HINTS.values(), ids=HINTS)
def test_one_mistake_is_one_finding(body, hint):
    assert [each.hint for each in admitted(body).findings] == [hint]


def test_a_field_of_a_newer_hub_points_at_the_setting():
    (finding,) = admitted(run(resourceSnapshotIndex="0", state="Run"), hub_version="v0.0.1").findings
    assert "hubVersion" in finding.hint


def test_an_object_defined_twice_names_both_places():
    admission = admitted(run(), changed(run(version="v1"), "metadata.namespace", "ignored"))
    (finding,) = admission.findings
    assert finding.message == "ClusterStagedUpdateRun/shop: it is defined twice: m.yaml:6, m.yaml:18"
    assert (len(admission.refused), admission.fleet) == (1, {})


@pytest.mark.parametrize(
    "body", [changed(run(), "metadata.name", 7), run() | {"kind": "ClusterRun"}, run() | {"metadata": []}]
)
def test_an_unusable_identity_proves_no_deletion(body):
    admission = admitted(body)
    assert (admission.complete, admission.fleet, admission.workloads) == (False, {}, {})
    assert admission.findings


def test_identities_are_the_keys_as_stored():
    bodies = run(state="bad"), workload("v1", "ConfigMap"), workload(f"{GROUP}/v1beta1", "ClusterResourceBinding")
    assert identities(manifests_of(*bodies), Settings(default_namespace="shop")) == {
        Key(GROUP, "ClusterStagedUpdateRun", "", "shop"),
        Key("", "ConfigMap", "shop", "settings"),
    }


HOOK = {"generateName": "migrate-", "annotations": {"argocd.argoproj.io/hook": "PreSync"}}
WORKLOADS = {
    "spec-is-not-read": (workload("apps/v1", "Deployment", spec={"replica": "x"}), []),
    "foreign-namesake": (workload("work.karmada.io/v1alpha2", "ResourceBinding"), []),
    "role-name": (workload("rbac.authorization.k8s.io/v1", "ClusterRole", "system:Viewer"), []),
    "upper-case-name": (workload("apps/v1", "Deployment", "Web"), ["refused-name"]),
    "dotted-namespace": (workload("v1", "Namespace", "a.b"), ["refused-name"]),
    "config-number": (workload("v1", "ConfigMap", data={"port": 80}), ["refused-type"]),
    "not-base64": (workload("v1", "Secret", data={"pin": "a-b"}), ["refused-value"]),
    "sops": (workload("v1", "Secret", data={"pin": "ENC[AES256_GCM,data:x]"}, sops={}), []),
    "pod": (workload("v1", "Pod"), ["refused-workload"]),
    "argo-hook": (workload("batch/v1", "Job") | {"metadata": HOOK}, []),
    "generated-name": (workload("batch/v1", "Job") | {"metadata": {"generateName": "a-"}}, ["refused-name"]),
    "huge-annotation": (
        changed(workload("v1", "Service"), "metadata.annotations", {"a": "x" * 2**18}),
        ["refused-label"],
    ),
    "snapshot": (workload(f"{GROUP}/v1beta1", "ClusterResourceSnapshot"), ["hub-made-object"]),
}


@pytest.mark.parametrize(("body", "expected"), WORKLOADS.values(), ids=WORKLOADS)
def test_other_objects(body, expected):
    assert codes(admitted(body)) == expected


def test_a_hub_may_allow_pods():
    assert codes(admitted(workload("v1", "Pod"), enable_workload=True)) == []


def test_an_object_that_is_defined_twice_is_refused_with_both_places():
    admission = admitted(strategy(), strategy())
    (finding,) = admission.findings
    assert finding.code == "refused-duplicate"
    assert "defined twice" in finding.message
    assert finding.message.count(f"{finding.at.file}:") == 2
    assert (len(admission.refused), admission.fleet) == (1, {})
