"""Rules across the fields of pods, and of what makes, scales and guards them."""

import re
from collections.abc import Collection, Iterator

import msgspec

from reconciler.api.meta import Json
from reconciler.api.selectors import LabelSelector
from reconciler.model.findings import FieldPath
from reconciler.model.words import nearest
from reconciler.planner.admission.field_errors import quoted, repeats
from reconciler.planner.apiserver.formats import holds_placeholder
from reconciler.planner.apiserver.rules.common import amount, at_most_one, entries, exactly_one, labels, unique
from reconciler.planner.apiserver.structure import Violation

_PROBES = ("livenessProbe", "startupProbe", "readinessProbe")
_STANDARD_RESOURCES = ("cpu", "memory", "ephemeral-storage")
_DOWNWARD_FIELD = re.compile(
    r"metadata\.(name|namespace|uid|(labels|annotations)\['.+'\])"
    r"|spec\.(nodeName|host|serviceAccountName)|status\.(host|pod)IPs?"
)
_POD = ("template", "spec")
_ZEROS = (0, "0%")


def pod_spec(pod: Json) -> Iterator[Violation]:
    yield from unique(entries(pod, "containers", "initContainers"), "name")
    yield from unique(entries(pod, "volumes"), "name")
    yield from labels(pod, "nodeSelector")
    spread = ((rule["topologyKey"], rule["whenUnsatisfiable"]) for rule in pod.get("topologySpreadConstraints", ()))
    for index, _ in repeats(spread):
        yield Violation(("topologySpreadConstraints", index, "topologyKey"), "is used twice", "keep one of the two")
    if pod.get("dnsPolicy") == "None" and not pod.get("dnsConfig", {}).get("nameservers"):
        yield Violation(("dnsPolicy",), "is None, which needs dnsConfig.nameservers", "add them")
    for path, container in entries(pod, "initContainers"):
        for name in (*_PROBES, "lifecycle"):
            if name in container and container.get("restartPolicy") != "Always":
                hint = "remove it, or make the container a sidecar with `restartPolicy: Always`"
                yield Violation((*path, name), "is not allowed in an init container", hint)


def mounts(pod: Json, at: FieldPath, claims: Collection[str] = ()) -> Iterator[Violation]:
    """`claims` are the volumes that a StatefulSet adds."""
    volumes = [*(volume["name"] for volume in pod.get("volumes", ())), *claims]
    for path, container in entries(pod, "containers", "initContainers"):
        for below, mount in entries(container, "volumeMounts", "volumeDevices"):
            if mount["name"] not in volumes and not holds_placeholder(volumes):
                near = nearest(mount["name"], volumes)
                hint = f"did you mean {near}?" if near else "add it under volumes, or remove the mount"
                yield Violation((*at, *path, *below, "name"), f"is {quoted(mount['name'])}, which is no volume", hint)


def pod(body: Json) -> Iterator[Violation]:
    return mounts(body["spec"], ("spec",))


def container(container: Json) -> Iterator[Violation]:
    yield from unique(entries(container, "ports"), "name")
    yield from unique(entries(container, "volumeMounts"), "mountPath")
    for name in _PROBES[:2]:
        if container.get(name, {}).get("successThreshold", 1) > 1:
            yield Violation((name, "successThreshold"), "must be 1", "remove it; only a readiness probe takes more")
    resources = container.get("resources", {})
    for side in ("requests", "limits"):
        for name in resources.get(side, ()):
            if name not in _STANDARD_RESOURCES and "/" not in name and not name.startswith("hugepages-"):
                hint = "use cpu, memory, ephemeral-storage, or a name with a prefix such as nvidia.com/gpu"
                yield Violation(("resources", side, name), "is no resource of a container", hint)


def resources(resources: Json) -> Iterator[Violation]:
    requests, limits = resources.get("requests", {}), resources.get("limits", {})
    for side, amounts in (("requests", requests), ("limits", limits)):
        for name, value in amounts.items():
            if (amount(value) or 0) < 0:
                yield Violation((side, name), "is negative", "use 0 or more")
    for name, value in requests.items():
        request, limit = amount(value), amount(limits.get(name))
        if request is not None and limit is not None and request > limit:
            what = f"is {quoted(str(value))}, above its limit of {quoted(str(limits[name]))}"
            yield Violation(("requests", name), what, "lower the request, or raise the limit")


def env_var(variable: Json) -> Iterator[Violation]:
    if variable.get("value") and "valueFrom" in variable:
        yield from at_most_one(variable, ("value", "valueFrom"))


def env_var_source(source: Json) -> Iterator[Violation]:
    yield from exactly_one(source, "secretKeyRef", "configMapKeyRef", "fieldRef", "resourceFieldRef", "fileKeyRef")
    if "fieldRef" in source and not _DOWNWARD_FIELD.fullmatch(source["fieldRef"]["fieldPath"]):
        hint = "use one such as metadata.name, metadata.labels['app'], spec.nodeName or status.podIP"
        yield Violation(("fieldRef", "fieldPath"), "is no field that a variable can have", hint)


def env_from_source(source: Json) -> Iterator[Violation]:
    return exactly_one(source, "configMapRef", "secretRef")


def probe(probe: Json) -> Iterator[Violation]:
    return exactly_one(probe, "httpGet", "tcpSocket", "exec", "grpc")


def lifecycle_handler(handler: Json) -> Iterator[Violation]:
    return exactly_one(handler, "httpGet", "tcpSocket", "exec", "sleep")


def volume(volume: Json) -> Iterator[Violation]:
    return at_most_one(volume, (name for name in volume if name != "name"))


def security_context(context: Json) -> Iterator[Violation]:
    if context.get("privileged") and context.get("allowPrivilegeEscalation") is False:
        yield Violation(("privileged",), "needs allowPrivilegeEscalation", "remove one of the two")


def toleration(toleration: Json) -> Iterator[Violation]:
    operator = toleration.get("operator") or "Equal"
    if operator not in ("Equal", "Exists", "Gt", "Lt"):
        yield Violation(("operator",), "must be Equal or Exists", "use one of these")
    elif operator == "Exists" and toleration.get("value"):
        yield Violation(("value",), "cannot be set with the operator Exists", "remove it, or use Equal")
    elif operator != "Exists" and not toleration.get("key"):
        yield Violation(("key",), "is missing", "add it, or use the operator Exists")
    if "tolerationSeconds" in toleration and toleration.get("effect") != "NoExecute":
        yield Violation(("effect",), "must be NoExecute with tolerationSeconds", "set it, or remove the seconds")


def node_requirement(requirement: Json) -> Iterator[Violation]:
    operator, values = requirement["operator"], requirement.get("values")
    if operator in ("In", "NotIn", "Gt", "Lt") and not values:
        yield Violation(("values",), f"is missing, which {operator} needs", "add a value")
    elif operator in ("Exists", "DoesNotExist") and values:
        yield Violation(("values",), f"cannot be set with {operator}", "remove them, or use In")


def _selects_template(spec: Json) -> Iterator[Violation]:
    selector, labels = spec.get("selector", {}), spec["template"].get("metadata", {}).get("labels", {})
    if not any(selector.values()):
        yield Violation(("selector",), "is empty", "add matchLabels, with labels of the template")
    elif not msgspec.convert(selector, LabelSelector).matches(labels):
        differing = [key for key, value in selector.get("matchLabels", {}).items() if labels.get(key) != value]
        if not holds_placeholder([labels.get(key, [*labels]) for key in differing] or labels):
            path = ("selector", "matchLabels", differing[0]) if differing else ("selector",)
            yield Violation(path, "does not match the template's labels", "make template.metadata.labels agree")


def long_running(spec: Json) -> Iterator[Violation]:
    pod = spec.get("template", {}).get("spec")
    if pod is None:
        yield Violation(("template",), "is missing", "add template")
        return
    yield from _selects_template(spec)
    claims = [claim.get("metadata", {}).get("name", "") for claim in spec.get("volumeClaimTemplates", ())]
    yield from mounts(pod, _POD, claims)
    if pod.get("restartPolicy") in ("OnFailure", "Never"):
        yield Violation((*_POD, "restartPolicy"), "must be Always", "remove it, or use a Job")
    if "activeDeadlineSeconds" in pod:
        yield Violation((*_POD, "activeDeadlineSeconds"), "is only for pods that end", "remove it")


def deployment(spec: Json) -> Iterator[Violation]:
    yield from long_running(spec)
    if spec.get("progressDeadlineSeconds", 600) <= spec.get("minReadySeconds", 0):
        yield Violation(("progressDeadlineSeconds",), "must be more than minReadySeconds", "raise it")


def update_strategy(strategy: Json) -> Iterator[Violation]:
    if strategy.get("type") in ("Recreate", "OnDelete") and "rollingUpdate" in strategy:
        yield Violation(("rollingUpdate",), f"cannot be set with the type {strategy['type']}", "remove it")


def rolling_deployment(rolling: Json) -> Iterator[Violation]:
    if rolling.get("maxSurge") in _ZEROS and rolling.get("maxUnavailable") in _ZEROS:
        yield Violation(("maxUnavailable",), "and maxSurge are both 0", "raise one of them")


def job(spec: Json) -> Iterator[Violation]:
    pod = spec["template"]["spec"]
    yield from mounts(pod, _POD)
    if spec.get("manualSelector"):
        yield from _selects_template(spec)
    if pod.get("restartPolicy") in (None, "", "Always"):
        yield Violation((*_POD, "restartPolicy"), "must be OnFailure or Never in a Job", "set one of these")


def autoscaler(spec: Json) -> Iterator[Violation]:
    if spec.get("minReplicas", 0) > spec["maxReplicas"]:
        yield Violation(("minReplicas",), "is above maxReplicas", "lower it, or raise maxReplicas")


def metric(metric: Json) -> Iterator[Violation]:
    source = metric["type"][0].lower() + metric["type"][1:]
    if source not in metric and not holds_placeholder(source):
        yield Violation(("type",), "names a source that the metric lacks", "add the source, or correct the type")


def metric_target(target: Json) -> Iterator[Violation]:
    if target.keys() == {"type"}:
        yield Violation((), "has no value", "add averageUtilization, averageValue or value")


def disruption_budget(spec: Json) -> Iterator[Violation]:
    return at_most_one(spec, ("minAvailable", "maxUnavailable"))
