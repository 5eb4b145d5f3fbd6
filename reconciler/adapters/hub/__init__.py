"""Reads a live hub. Nothing here sends anything but GET."""

from pathlib import Path

from reconciler.api.hub import Hub


def fetch_hub(kubeconfig: Path | None, context: str | None) -> Hub:
    """The hub at one moment, with Secrets masked. Raises CannotRun."""
    from reconciler.adapters.hub.connection import connect
    from reconciler.adapters.hub.listing import read_hub

    with connect(kubeconfig, context) as server:
        return read_hub(server)


def detect_version(kubeconfig: Path | None, context: str | None) -> str | None:
    """The hub's KubeFleet tag, or None if it does not show."""
    from reconciler.adapters.hub.connection import connect
    from reconciler.adapters.hub.version import hub_version

    with connect(kubeconfig, context) as server:
        return hub_version(server)
