"""Rules across the fields of Services, Ingresses and NetworkPolicies."""

from collections.abc import Iterator

from reconciler.api.meta import Json
from reconciler.api.selectors import is_dns_subdomain
from reconciler.planner.admission.field_errors import repeats
from reconciler.planner.apiserver.formats import is_ip
from reconciler.planner.apiserver.placeholders import holds_placeholder
from reconciler.planner.apiserver.rules.common import entries, exactly_one, labels, unique
from reconciler.planner.apiserver.structure import Violation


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
