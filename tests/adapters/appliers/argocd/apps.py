"""Applications and the objects that they apply, as files."""

import yaml

URL = "https://git.example/fleet.git"
HUB = {"server": "https://kubernetes.default.svc", "namespace": "shop"}
SETTINGS = f"paths: {{manifests: clusters/hub}}\nrepositories: ['{URL}']\n"
APP = "clusters/hub/web.yaml"
FINALIZER = "resources-finalizer.argocd.argoproj.io"


def dump(*objects):
    return yaml.safe_dump_all(objects, sort_keys=False, width=1000)


def source(path="apps/web", **fields):
    return {"repoURL": URL, "targetRevision": "main", "path": path, **fields}


def spec(path="apps/web", *, fields=None, **source_fields):
    given = {"project": "default", "destination": HUB, "syncPolicy": {"automated": {"prune": True}}}
    whole = {**given, "source": source(path, **source_fields), **(fields or {})}
    return {name: value for name, value in whole.items() if value is not None}


def argo_object(kind, name, spec, finalizers=()):
    metadata = {"name": name, "namespace": "argocd", **({"finalizers": list(finalizers)} if finalizers else {})}
    return dump({"apiVersion": "argoproj.io/v1alpha1", "kind": kind, "metadata": metadata, "spec": spec})


def application(path="apps/web", *, name="web", finalizers=(), fields=None, **source_fields):
    """`fields` go into the spec, where None removes one."""
    return argo_object("Application", name, spec(path, fields=fields, **source_fields), finalizers)


def application_set(*generators, name="{{name}}", path="apps/web", template=None, finalizers=(), **fields):
    template = {"metadata": {"name": name}, "spec": spec(path), **(template or {})}
    whole = {"generators": list(generators), "template": template, **fields}
    return argo_object("ApplicationSet", "apps", whole, finalizers)


def config_map(name, value="1", **metadata):
    return dump({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, **metadata}, "data": {"a": value}})


def deployment(tag="1.0", replicas=2, **metadata):
    labels = {"app": "web"}
    pod = {
        "metadata": {"labels": dict(labels)},
        "spec": {"containers": [{"name": "web", "image": f"example.com/web:{tag}"}]},
    }
    spec = {"replicas": replicas, "selector": {"matchLabels": dict(labels)}, "template": pod}
    metadata = {"name": "web", "labels": labels, **metadata}
    return dump({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": spec})


def of_kind(manifests, kind):
    return {each.body["metadata"]["name"]: each for each in manifests.documents if each.body["kind"] == kind}


def names(manifests, kind="ConfigMap"):
    return sorted(of_kind(manifests, kind))


def found(manifests):
    return [(finding.code, finding.at.file) for finding in manifests.findings]


def line_at(files, at):
    return files[at.file].splitlines()[at.line - 1].strip()
