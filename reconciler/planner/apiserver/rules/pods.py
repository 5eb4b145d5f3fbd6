"""Rules across the fields of a pod."""

import re
from collections.abc import Collection, Iterator

from reconciler.api.meta import Json
from reconciler.model.findings import FieldPath
from reconciler.model.words import nearest
from reconciler.planner.admission.field_errors import quoted, repeats
from reconciler.planner.apiserver.placeholders import holds_placeholder
from reconciler.planner.apiserver.rules.common import amount, at_most_one, entries, exactly_one, labels, unique
from reconciler.planner.apiserver.structure import Violation

_PROBES = ("livenessProbe", "startupProbe", "readinessProbe")
_STANDARD_RESOURCES = ("cpu", "memory", "ephemeral-storage")
_DOWNWARD_FIELD = re.compile(
    r"metadata\.(name|namespace|uid|(labels|annotations)\['.+'\])"
    r"|spec\.(nodeName|host|serviceAccountName)|status\.(host|pod)IPs?"
)


def pod_spec(pod: Json) -> Iterator[Violation]:
    yield from unique(entries(pod, "containers", "initContainers"), "name")
    yield from unique(entries(pod, "volumes"), "name")
    yield from labels(pod, "nodeSelector")
    spread = ((each["topologyKey"], each["whenUnsatisfiable"]) for each in pod.get("topologySpreadConstraints", ()))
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
