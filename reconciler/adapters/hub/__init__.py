"""Reads a live hub. Nothing here sends anything but GET."""

from pathlib import Path

from reconciler.api.hub import Hub


def fetch_hub(kubeconfig: Path | None, context: str | None) -> Hub:
    """The hub at one moment, with its Secrets in the clear: mask it before it is stored or shown. Raises CannotRun."""
    from reconciler.adapters.hub.connection import connect
    from reconciler.adapters.hub.listing import read_hub

    with connect(kubeconfig, context) as server:
        return read_hub(server)
