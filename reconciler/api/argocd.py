"""Argo CD's hooks: objects that a sync creates, and that are no desired state."""

from reconciler.api.meta import PLACEMENT_GROUP, Json, dig

HOOK, HELM_HOOK = "argocd.argoproj.io/hook", "helm.sh/hook"
_SYNC_PHASES = {"PreSync", "Sync", "PostSync"}
_HELM_SYNC_PHASES = {"pre-install", "pre-upgrade", "post-install", "post-upgrade"}


def annotation_values(body: Json, name: str) -> tuple[str, ...]:
    """The parts of an annotation that is a list with commas. The body may have any shape."""
    value = dig(body, "metadata", "annotations", name)
    return tuple(part.strip() for part in value.split(",")) if isinstance(value, str) else ()


def is_skipped(body: Json) -> bool:
    return annotation_values(body, HOOK) == ("Skip",)


def is_hook(body: Json) -> bool:
    return bool(annotation_values(body, HOOK)) or annotation_values(body, HELM_HOOK) not in ((), ("crd-install",))


def is_generated_hook(body: Json) -> bool:
    """Whether each sync creates it under a new name, so that it needs none."""
    return is_hook(body) and bool(dig(body, "metadata", "generateName"))


def runs_on_sync(body: Json) -> bool:
    """Whether it is a hook of a sync that succeeds. Argo CD's own annotation outranks Helm's."""
    if phases := annotation_values(body, HOOK):
        return not _SYNC_PHASES.isdisjoint(phases)
    return not _HELM_SYNC_PHASES.isdisjoint(annotation_values(body, HELM_HOOK))


def is_run(body: Json) -> bool:
    return str(body["kind"]).endswith("StagedUpdateRun") and str(body["apiVersion"]).startswith(f"{PLACEMENT_GROUP}/")


def is_kept_hook(body: Json) -> bool:
    """Whether a hook outlasts its sync, or, as an update run, leaves its work behind."""
    policies = (
        *annotation_values(body, f"{HOOK}-delete-policy"),
        *annotation_values(body, f"{HELM_HOOK}-delete-policy"),
    )
    return is_run(body) or {"HookSucceeded", "hook-succeeded"}.isdisjoint(policies)
