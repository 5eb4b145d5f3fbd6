"""Rules across the fields of what makes, scales and guards pods."""

from collections.abc import Iterator

import msgspec

from reconciler.api.meta import Json
from reconciler.api.selectors import LabelSelector
from reconciler.planner.apiserver.placeholders import holds_placeholder
from reconciler.planner.apiserver.rules.common import at_most_one
from reconciler.planner.apiserver.rules.pods import mounts
from reconciler.planner.apiserver.structure import Violation

_POD = ("template", "spec")
_ZEROS = (0, "0%")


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
