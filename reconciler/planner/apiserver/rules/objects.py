"""Rules across the fields of Secrets, ConfigMaps, volume claims, roles and CustomResourceDefinitions."""

from collections.abc import Iterator

from reconciler.api.meta import Json
from reconciler.api.selectors import is_dns_subdomain
from reconciler.api.yaml.limits import MIB
from reconciler.planner.admission.field_errors import either
from reconciler.planner.admission.metadata import SUBDOMAIN_RULE
from reconciler.planner.apiserver.rules.common import amount, entries, unique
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
