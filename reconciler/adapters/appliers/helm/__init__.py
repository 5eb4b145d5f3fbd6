"""Renders charts with `helm template`."""

from reconciler.adapters.appliers.helm.release import (
    InlineValues,
    Parameter,
    Refusal,
    Release,
    RemoteChart,
    Rendered,
    ValuesFile,
    hook_events,
)
from reconciler.adapters.appliers.helm.rendering import template

__all__ = [
    "InlineValues",
    "Parameter",
    "Refusal",
    "Release",
    "RemoteChart",
    "Rendered",
    "ValuesFile",
    "hook_events",
    "template",
]
