"""The helm on this machine."""

from reconciler.adapters.appliers.builders.faults import BuildFault
from reconciler.adapters.appliers.builders.sandbox import find_program


def find_helm() -> str:
    if program := find_program("helm"):
        return program
    hint = "install Helm 3 or 4, or pipe the rendered manifests to `--manifests -`"
    raise BuildFault("this chart needs `helm`, which is not on PATH", hint, code="helm-missing")
