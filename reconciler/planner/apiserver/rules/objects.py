"""Rules across the fields of objects that make no pods: configuration, storage, networking, roles and CRDs."""

from collections.abc import Iterator

from reconciler.api.meta import Json
from reconciler.api.selectors import is_dns_subdomain
from reconciler.api.yaml.limits import MIB
from reconciler.planner.admission.field_errors import either, repeats
from reconciler.planner.admission.metadata import SUBDOMAIN_RULE
from reconciler.planner.apiserver.formats import holds_placeholder, is_ip
from reconciler.planner.apiserver.rules.common import amount, entries, exactly_one, labels, unique
from reconciler.planner.apiserver.structure import Violation

# For each type of Secret, the keys of which it needs one from each group.
_SECRET_KEYS = {
    "kubernetes.io/tls": (("tls.crt",), ("tls.key",)),
    "kubernetes.io/dockerconfigjson": ((".dockerconfigjson",),),
    "kubernetes.io/dockercfg": ((".dockercfg",),),
    "kubernetes.io/basic-auth": (("username", "password"),),
    "kubernetes.io/ssh-auth": (("ssh-privatekey",),),
}
_RBAC = "rbac.authorization.k8s.io"


def _size(texts: Json, encoded: Json) -> Iterator[Violation]:
    size = sum(len(text.encode(errors="replace")) for text in texts.values())
    size += sum(len(text.rstrip("=\n").replace("\n", "")) * 3 // 4 for key, text in encoded.items() if key not in texts)
    if size > MIB:
        yield Violation(("kind",), f"takes values of 1 MiB in all, and these have {size:,} bytes", "split it up")


def secret(body: Json) -> Iterator[Violation]:
    texts, encoded = body.get("stringData", {}), body.get("data", {})
    yield from _size(texts, encoded)
    for choices in _SECRET_KEYS.get(body.get("type", ""), ()):
        if {*texts, *encoded}.isdisjoint(choices):
            yield Violation(("type",), f"needs the key {either(choices)}", "add it, or use the type Opaque")


def config_map(body: Json) -> Iterator[Violation]:
    texts, encoded = body.get("data", {}), body.get("binaryData", {})
    yield from _size(texts, encoded)
    for key in sorted(texts.keys() & encoded):
        yield Violation(("binaryData", key), "is also in data", "keep one of the two")


def volume_claim(spec: Json) -> Iterator[Violation]:
    if not spec.get("accessModes"):
        yield Violation(("accessModes",), "is missing", "add one, such as ReadWriteOnce")
    size = amount(spec.get("resources", {}).get("requests", {}).get("storage", 0))
    if size is not None and size <= 0:
        yield Violation(("resources", "requests", "storage"), "must be more than 0", "set it, such as to 1Gi")


def role(body: Json) -> Iterator[Violation]:
    for path, rule in entries(body, "rules"):
        if not rule.get("nonResourceURLs"):
            for name, hint in (("apiGroups", 'add them; the core group is ""'), ("resources", "add them")):
                if not rule.get(name):
                    yield Violation((*path, name), "is missing", hint)
        elif body["kind"] == "Role" or rule.get("resources") or rule.get("apiGroups"):
            yield Violation((*path, "nonResourceURLs"), "need a rule of their own, in a ClusterRole", "move them")


def role_binding(body: Json) -> Iterator[Violation]:
    is_cluster_wide = body["kind"] == "ClusterRoleBinding"
    if is_cluster_wide and body["roleRef"]["kind"] == "Role":
        yield Violation(("roleRef", "kind"), "must be ClusterRole", "use one, or a RoleBinding")
    for path, subject in entries(body, "subjects"):
        group = "" if subject["kind"] == "ServiceAccount" else _RBAC
        if subject.get("apiGroup", "") not in ("", group):
            yield Violation((*path, "apiGroup"), f'must be "{group}" for this kind', "remove it")
        if not group and not is_dns_subdomain(subject["name"]):
            yield Violation((*path, "name"), "is no ServiceAccount's name", SUBDOMAIN_RULE)
        if is_cluster_wide and not group and not subject.get("namespace"):
            yield Violation((*path, "namespace"), "is missing", "add the ServiceAccount's namespace")


def definition(spec: Json) -> Iterator[Violation]:
    yield from unique(entries(spec, "versions"), "name")
    if sum(version.get("storage", False) for version in spec["versions"]) != 1:
        yield Violation(("versions",), "needs exactly one with `storage: true`", "mark one")
    if "." not in spec["group"]:
        yield Violation(("group",), "needs a dot", "write it as a domain, such as example.com")


def service(spec: Json) -> Iterator[Violation]:
    yield from labels(spec, "selector")
    ports = entries(spec, "ports")
    yield from unique(ports, "name")
    for index, _ in repeats((port["port"], port.get("protocol") or "TCP") for _, port in ports):
        yield Violation(("ports", index, "port"), "is used twice", "give each its own port or protocol")
    for path, port in ports if len(ports) > 1 else ():
        if not port.get("name"):
            yield Violation((*path, "name"), "is missing", "name each port of a Service that has several")
    if not holds_placeholder([spec.get("type"), spec.get("clusterIP")]):
        yield from _service_type(spec, spec.get("type") or "ClusterIP")


def _service_type(spec: Json, type_: str) -> Iterator[Violation]:
    is_headless = "None" in (spec.get("clusterIP"), *spec.get("clusterIPs", ()))
    if type_ == "ExternalName":
        if not is_dns_subdomain(spec.get("externalName", "").removesuffix(".")):
            yield Violation(("externalName",), "must be a host name", "write a lower-case DNS name")
    elif not spec.get("ports") and not is_headless:
        yield Violation(("ports",), "is missing", "add a port")
    if is_headless and type_ != "ClusterIP":
        yield Violation(("clusterIP",), f"cannot be None with the type {type_}", "remove it, or use ClusterIP")
    if type_ == "ClusterIP":
        for path, port in entries(spec, "ports"):
            if port.get("nodePort"):
                yield Violation(
                    (*path, "nodePort"), "needs the type NodePort or LoadBalancer", "set it, or remove this"
                )
        if spec.get("externalTrafficPolicy") and not spec.get("externalIPs"):
            yield Violation(("externalTrafficPolicy",), "needs the type NodePort or LoadBalancer", "remove it")
    for name in ("loadBalancerSourceRanges", "loadBalancerClass", "allocateLoadBalancerNodePorts"):
        if type_ != "LoadBalancer" and spec.get(name, []) != []:
            yield Violation((name,), "needs the type LoadBalancer", "remove it")


def ingress(spec: Json) -> Iterator[Violation]:
    if not spec.get("rules") and "defaultBackend" not in spec:
        yield Violation((), "needs rules or defaultBackend", "add one")
    for path, rule in entries(spec, "rules"):
        if is_ip(rule.get("host", "")):
            yield Violation((*path, "host"), "is an IP address", "use a DNS name, or remove it")


def ingress_path(path: Json) -> Iterator[Violation]:
    is_needed = path.get("path") or path["pathType"] in ("Exact", "Prefix")
    if is_needed and not path.get("path", "").startswith("/"):
        yield Violation(("path",), "must start with /", "write it as /shop")


def ingress_backend(backend: Json) -> Iterator[Violation]:
    return exactly_one(backend, "service", "resource")


def backend_port(port: Json) -> Iterator[Violation]:
    return exactly_one({name: value for name, value in port.items() if value}, "number", "name")


def policy_peer(peer: Json) -> Iterator[Violation]:
    if not peer:
        yield from exactly_one(peer, "podSelector", "namespaceSelector", "ipBlock")
    elif "ipBlock" in peer and len(peer) > 1:
        yield Violation(("ipBlock",), "cannot be set beside a selector", "make it an entry of its own")
