"""The API server's defaults for common kinds. Overrides patch the stored object, so a patch may rely on them."""

import copy
from collections.abc import Callable, Iterator
from typing import Any

from reconciler.api.meta import Json, Key

_PROBE = {"timeoutSeconds": 1, "periodSeconds": 10, "successThreshold": 1, "failureThreshold": 3}
_RBAC = "rbac.authorization.k8s.io"


def with_defaults(key: Key, body: Json) -> Json:
    add_defaults = _BY_KIND.get((key.group, key.kind))
    if add_defaults is None:
        return body
    body = copy.deepcopy(body)
    add_defaults(body)
    return body


def _fill(target: Json, **defaults: Any) -> Json:
    for name, value in defaults.items():
        target.setdefault(name, value)
    return target


def _child(parent: Json, name: str) -> Json:
    """The mapping, made if absent. What is no mapping stays as it is, for the API server to refuse."""
    child = parent.setdefault(name, {})
    return child if isinstance(child, dict) else {}


def _each(parent: Json, *path: str) -> Iterator[Json]:
    """The mappings at the end of a path, through any lists on the way."""
    found = parent.get(path[0])
    for each in found if isinstance(found, list) else (found,):
        if isinstance(each, dict):
            yield from _each(each, *path[1:]) if path[1:] else (each,)


def _container(container: Json) -> None:
    image = str(container.get("image", ""))
    floating = image.partition("@")[0].endswith(":latest") or ":" not in image.rpartition("/")[2]
    _fill(container, imagePullPolicy="Always" if floating else "IfNotPresent", resources={})
    _fill(container, terminationMessagePath="/dev/termination-log", terminationMessagePolicy="File")
    for port in _each(container, "ports"):
        _fill(port, protocol="TCP")
    for reference in _each(container, "env", "valueFrom", "fieldRef"):
        _fill(reference, apiVersion="v1")
    for name in ("livenessProbe", "readinessProbe", "startupProbe"):
        for probe in _each(container, name):
            for request in _each(_fill(probe, **_PROBE), "httpGet"):
                _fill(request, path="/", scheme="HTTP")


def _pod_template(spec: Json) -> None:
    for pod in _each(spec, "template", "spec"):
        _fill(pod, dnsPolicy="ClusterFirst", restartPolicy="Always", schedulerName="default-scheduler")
        _fill(pod, securityContext={}, terminationGracePeriodSeconds=30)
        if "serviceAccountName" in pod:
            pod["serviceAccount"] = pod["serviceAccountName"]
        for container in (*_each(pod, "initContainers"), *_each(pod, "containers")):
            _container(container)
        for source in ("configMap", "secret", "projected", "downwardAPI"):
            for volume in _each(pod, "volumes", source):
                _fill(volume, defaultMode=0o644)


def _controller(strategy: str, rolling: Json, **defaults: Any) -> Callable[[Json], None]:
    def add_defaults(body: Json) -> None:
        spec = _fill(_child(body, "spec"), revisionHistoryLimit=10, **defaults)
        if _fill(_child(spec, strategy), type="RollingUpdate")["type"] == "RollingUpdate":
            _fill(_child(spec[strategy], "rollingUpdate") if isinstance(spec[strategy], dict) else {}, **rolling)
        _pod_template(spec)

    return add_defaults


def _job(body: Json) -> None:
    spec = _child(body, "spec")
    if "parallelism" not in spec:
        _fill(spec, completions=1)
    _fill(spec, parallelism=1, backoffLimit=6, completionMode="NonIndexed", suspend=False, manualSelector=False)
    _fill(spec, podReplacementPolicy="Failed" if "podFailurePolicy" in spec else "TerminatingOrFailed")
    _pod_template(spec)
    if not spec["manualSelector"]:
        _fill(spec, selector={"matchLabels": {}})
        labels = _child(_child(_child(spec, "template"), "metadata"), "labels")
        _fill(labels, **dict.fromkeys(("batch.kubernetes.io/job-name", "job-name"), body["metadata"].get("name")))
        _fill(body["metadata"], labels=dict(labels))


def _cron_job(body: Json) -> None:
    spec = _fill(_child(body, "spec"), concurrencyPolicy="Allow", suspend=False)
    _fill(spec, successfulJobsHistoryLimit=3, failedJobsHistoryLimit=1)
    for job in _each(spec, "jobTemplate", "spec"):
        _pod_template(job)


def _service(body: Json) -> None:
    spec = _fill(_child(body, "spec"), type="ClusterIP", sessionAffinity="None")
    for port in _each(spec, "ports"):
        _fill(port, protocol="TCP", targetPort=port.get("port"))
    if spec["type"] != "ExternalName":
        _fill(spec, internalTrafficPolicy="Cluster", ipFamilies=["IPv4"], ipFamilyPolicy="SingleStack")
    if spec["type"] in ("NodePort", "LoadBalancer"):
        _fill(spec, externalTrafficPolicy="Cluster")
    if spec["type"] == "LoadBalancer":
        _fill(spec, allocateLoadBalancerNodePorts=True)


def _namespace(body: Json) -> None:
    _child(body["metadata"], "labels")["kubernetes.io/metadata.name"] = body["metadata"].get("name")
    _fill(_child(body, "spec"), finalizers=["kubernetes"])


def _network_policy(body: Json) -> None:
    spec = _child(body, "spec")
    _fill(spec, podSelector={}, policyTypes=["Ingress", "Egress"] if spec.get("egress") else ["Ingress"])
    for port in (*_each(spec, "ingress", "ports"), *_each(spec, "egress", "ports")):
        _fill(port, protocol="TCP")


def _autoscaler(body: Json) -> None:
    spec = _fill(_child(body, "spec"), minReplicas=1)
    if body["apiVersion"] == "autoscaling/v2":
        cpu = {"name": "cpu", "target": {"averageUtilization": 80, "type": "Utilization"}}
        _fill(spec, metrics=[{"resource": cpu, "type": "Resource"}])


def _role_binding(body: Json) -> None:
    for subject in (*_each(body, "subjects"), *_each(body, "roleRef")):
        if subject.get("kind") != "ServiceAccount":
            _fill(subject, apiGroup=_RBAC)


_BY_KIND: dict[tuple[str, str], Callable[[Json], object]] = {
    ("", "Namespace"): _namespace,
    ("", "Secret"): lambda body: _fill(body, type="Opaque"),
    ("", "Service"): _service,
    ("", "PersistentVolumeClaim"): lambda body: _fill(_child(body, "spec"), volumeMode="Filesystem"),
    ("apps", "Deployment"): _controller(
        "strategy", {"maxSurge": "25%", "maxUnavailable": "25%"}, replicas=1, progressDeadlineSeconds=600
    ),
    ("apps", "DaemonSet"): _controller("updateStrategy", {"maxSurge": 0, "maxUnavailable": 1}),
    ("apps", "StatefulSet"): _controller(
        "updateStrategy", {"partition": 0}, replicas=1, podManagementPolicy="OrderedReady"
    ),
    ("autoscaling", "HorizontalPodAutoscaler"): _autoscaler,
    ("batch", "Job"): _job,
    ("batch", "CronJob"): _cron_job,
    ("networking.k8s.io", "NetworkPolicy"): _network_policy,
    (_RBAC, "RoleBinding"): _role_binding,
    (_RBAC, "ClusterRoleBinding"): _role_binding,
}
