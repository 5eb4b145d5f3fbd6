"""Workloads as written: schemas, the API server's rules, and fields that cannot change."""

import random
from dataclasses import replace

import pytest

from reconciler.api.kubernetes_versions import VERSIONS
from tests.planner.admission.samples import GONE, GROUP, ODD_VALUES, changed, codes, paths_in, workload
from tests.planner.apiserver.workload_samples import FLUX, SAMPLES, judged, sample

POD = "spec.template.spec"
WEB = f"{POD}.containers.0"


@pytest.mark.parametrize("version", VERSIONS)
def test_the_samples_are_valid_in_every_release(version):
    assert (
        judged(*(body for body in SAMPLES if body["kind"][:6] != "Custom"), kubernetes_version=version).findings == ()
    )


@pytest.mark.parametrize(
    ("kind", "path", "value", "says"),
    [
        ("Deployment", "spec.replica", 2, "did you mean replicas?"),
        ("Deployment", "spec.replicas", "2", "remove the quotes"),
        ("Deployment", "spec.selector.matchLabels.app", "other", "does not match the template's labels"),
        ("Deployment", f"{WEB}.image", GONE, "image is missing"),
        ("Deployment", f"{WEB}.name", "migrate", "is used twice"),
        ("Deployment", f"{WEB}.imagePullPolicy", "always", "did you mean Always?"),
        ("Deployment", f"{WEB}.ports.0.containerPort", 70000, "at most 65535"),
        ("Deployment", f"{WEB}.env.0.value", 8080, 'quote it: "8080"'),
        ("Deployment", f"{WEB}.resources.limits.memory", "128MB", "is no quantity"),
        ("Deployment", f"{WEB}.resources.requests.cpu", 2, "above its limit"),
        ("Deployment", f"{WEB}.volumeMounts.0.name", "confg", "did you mean config?"),
        ("Deployment", "spec.replicas", "${MEMBER-CLUSTER-NAME}", "must be a whole number"),
        ("CronJob", "spec.schedule", "0 24 * * *", "is no cron schedule"),
        ("Job", f"{POD}.restartPolicy", GONE, "must be OnFailure or Never"),
        ("Service", "spec.ports.1.name", GONE, "name each port"),
        ("Service", "spec.ports.0.targetPort", "8080", "is no port"),
        ("Secret", "stringData", GONE, "needs the key tls.key"),
        ("Ingress", "apiVersion", "networking.k8s.io/v1beta1", "use networking.k8s.io/v1"),
        ("CustomResourceDefinition", "metadata.name", "cache.example.com", "PLURAL.GROUP"),
        ("Cache", "apiVersion", "example.com/v1beta1", "use example.com/v1"),
        ("Cache", "spec.engin", "redis", "did you mean engine?"),
        ("Cache", "spec.engine", GONE, "is missing"),
        ("Cache", "spec.engine", "Redis", "must be redis or valkey"),
        ("Cache", "spec.surge", True, "must be a whole number or text"),
        ("Cache", "spec.ttl", "5 minutes", "must match"),
        ("Cache", "spec.zones", ["a", "a"], "repeats entry 0"),
    ],
)
def test_a_fault_gets_one_finding_with_its_fix(kind, path, value, says):
    admission = judged(changed(sample(kind), path, value))
    (finding,) = admission.findings
    assert [key.kind for key in admission.refused] == [kind]
    assert says in f"{finding.message} {finding.hint}"
    assert finding.at.line > 1


@pytest.mark.parametrize(
    ("kind", "path", "value"),
    [
        ("Deployment", "spec.replicas", "${REPLICAS:=2}"),
        ("Deployment", "spec.template.metadata.labels.app", "${APP}"),
        ("Deployment", f"{POD}.volumes.0.name", "${VOLUME}"),
        ("Deployment", f"{WEB}.resources.limits.memory", "${MEMORY}"),
        ("Deployment", f"{WEB}.ports.0.containerPort", "ENC[AES256_GCM,data:abc,type:int]"),
        ("Deployment", "sops", {"mac": "ENC[abc]"}),
        ("Deployment", "status", {"anything": 1}),
        ("Ingress", "spec.rules.0.host", "shop.${DOMAIN}"),
        ("Cache", "spec.size", GONE),
        ("Cache", "spec.tls", None),
        ("Cache", "spec.ttl", "(masked)"),
        ("Cache", "status", {"anything": 1}),
    ],
)
def test_what_is_filled_in_later_or_dropped_is_no_fault(kind, path, value):
    assert judged(changed(sample(kind), path, value)).findings == ()


def test_a_variable_that_flux_leaves_as_it_is_is_a_fault():
    assert codes(judged(changed(sample("Deployment"), "spec.replicas", "${REPLICAS}"), owner=FLUX)) == ["refused-type"]


def test_a_credential_of_the_wrong_type_is_not_quoted():
    body = changed(sample("Deployment"), f"{WEB}.env.0", {"name": "DB_PASSWORD", "value": 424242})
    (finding,) = judged(body).findings
    assert "424242" not in finding.message + finding.hint


def test_a_pattern_cannot_run_for_ever():
    path = "spec.versions.1.schema.openAPIV3Schema.properties.spec.properties.ttl.pattern"
    definition = changed(sample("CustomResourceDefinition"), path, "^(a+)+$")
    assert codes(judged(changed(sample("Cache"), "spec.ttl", "a" * 99 + "b"), definition=definition)) == [
        "refused-value"
    ]


@pytest.mark.parametrize(
    ("version", "found"),
    [(None, ["kubernetes-version-matters"]), ("v1.33.2", ["refused-unknown-field"]), ("1.37", []), ("none", [])],
)
def test_a_new_field_depends_on_the_release(version, found):
    body = changed(sample("Deployment"), f"{POD}.schedulingGroup", {"podGroupName": "web"})
    assert codes(judged(body, kubernetes_version=version)) == found


def test_a_removed_api_is_refused_from_its_release_on():
    body = workload("flowcontrol.apiserver.k8s.io/v1beta3", "FlowSchema")
    assert [codes(judged(body, kubernetes_version=v)) for v in ("1.31", "1.32")] == [[], ["refused-kind"]]


def test_kinds_without_a_schema_are_named():
    admission = judged(workload("example.com/v1", "Widget", spec=1), sample("Cache"), sample("Role"))
    assert (admission.findings, admission.unchecked_kinds) == ((), ("Widget",))


def test_an_envelope_is_stored_and_its_entry_refused():
    entry = changed(sample("Deployment"), "spec.replica", 2)
    admission = judged(workload(f"{GROUP}/v1beta1", "ResourceEnvelope", data={"web": entry}))
    assert (codes(admission), admission.refused) == (["member-refuses"], {})


@pytest.mark.parametrize("earlier", ["base", "held"])
@pytest.mark.parametrize(
    ("kind", "path", "value", "is_refused"),
    [
        ("Deployment", "spec.selector.matchLabels.tier", "front", True),
        ("Deployment", f"{WEB}.image", "example.com/web:2.0", False),
        ("StatefulSet", "spec.serviceName", "other", True),
        ("StatefulSet", "spec.volumeClaimTemplates.0.spec.resources.requests.storage", "3Gi", True),
        ("StatefulSet", "spec.volumeClaimTemplates.0.spec.resources.requests.storage", "2048Mi", False),
        ("StatefulSet", "spec.volumeClaimTemplates.0.spec.volumeMode", "Filesystem", False),
        ("Job", f"{WEB}.image", "example.com/seed:2", True),
        ("Job", "spec.backoffLimit", 5, False),
        ("PersistentVolumeClaim", "spec.resources.requests.storage", "1Gi", True),
        ("PersistentVolumeClaim", "spec.resources.requests.storage", "9Gi", False),
        ("PersistentVolumeClaim", "spec.storageClassName", "slow", True),
        ("ConfigMap", "data.mode", GONE, True),
        ("ConfigMap", "immutable", GONE, True),
        ("ConfigMap", "metadata.labels", {"a": "b"}, False),
        ("Secret", "type", GONE, True),
        ("Secret", "stringData", {"tls.key": "rotated"}, False),
        ("RoleBinding", "roleRef.name", "writer", True),
        ("RoleBinding", "roleRef.apiGroup", GONE, False),
        ("StorageClass", "parameters.zone", GONE, True),
    ],
)
def test_fixed_fields(kind, path, value, is_refused, earlier):
    admission = judged(changed(sample(kind), path, value), **{earlier: sample(kind)})
    assert codes(admission) == ["refused-update"] * is_refused


def test_a_service_cannot_become_headless():
    headless = sample("Service", "db")
    assert codes(judged(headless, base=changed(headless, "spec.clusterIP", GONE))) == ["refused-update"]


def test_an_applier_that_replaces_may_change_a_fixed_field():
    job = changed(sample("Job"), f"{WEB}.image", "example.com/seed:2")
    assert judged(job, base=sample("Job"), owner=replace(FLUX, replaces=True)).findings == ()


def test_going_back_to_what_the_hub_has_is_no_change():
    refused = changed(sample("RoleBinding"), "roleRef.name", "writer")
    assert judged(sample("RoleBinding"), base=refused, held=sample("RoleBinding")).findings == ()


def test_any_shape_gets_an_answer():
    chance = random.Random(1)
    places = [(body, path) for body in SAMPLES for path in paths_in(body) if path[0] not in ("apiVersion", "kind")]
    for body, path in chance.sample(places, 300):
        mutant = changed(body, path, chance.choice([*ODD_VALUES, "${X}"]))
        if body["kind"] == "CustomResourceDefinition":
            admission = judged(sample("Cache"), definition=mutant)
        else:
            admission = judged(mutant, base=body, held=body)
        assert all(finding.hint and finding.at for finding in admission.findings)
