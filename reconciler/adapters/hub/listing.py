"""Lists every fleet kind as it was at one moment."""

import json
import time
from contextlib import suppress
from datetime import datetime
from pathlib import Path

import msgspec

from reconciler.adapters.export.faults import ExportFault
from reconciler.adapters.export.objects import Contents, check_depth, read_page
from reconciler.adapters.hub.connection import ApiServer, Response, connect
from reconciler.adapters.hub.inconsistencies import inconsistencies
from reconciler.adapters.hub.version import served_versions
from reconciler.api.clusters import MemberCluster
from reconciler.api.export_command import RESOURCES, Resource
from reconciler.api.hub import TYPES, ExportFacts, Hub
from reconciler.api.placements import Placement
from reconciler.api.version_signs import possible_versions
from reconciler.model.findings import CannotRun
from reconciler.model.words import join_truncated

PAGE_SIZE = 500
# A resource snapshot can be a megabyte.
SNAPSHOT_PAGE_SIZE = 50
ATTEMPTS = 4
PAUSE_SECONDS = 1.0

# v1beta1 has every field. April 2025's overrides are only v1alpha1.
_VERSIONS = ("v1beta1", "v1alpha1", "v1")
_ON_EVERY_HUB = (MemberCluster.CLUSTER_KIND, Placement.CLUSTER_KIND)


class _Expired(Exception):
    """The server does not have, or no longer has, the moment that was asked for."""


def fetch_hub(kubeconfig: Path | None, context: str | None) -> Hub:
    """The hub at one moment, with its Secrets in the clear: mask it before it is stored or shown. Raises CannotRun."""
    with connect(kubeconfig, context) as server:
        return read_hub(server)


def read_hub(server: ApiServer) -> Hub:
    """The hub, listed again while it shows new inconsistencies. One that stays is real, not a step caught halfway."""
    seen: set[str] = set()
    fresh: set[str] = set()
    pin = True
    for attempt in range(ATTEMPTS):
        lister = _Lister(server, pin)
        try:
            hub = lister.hub()
        except _Expired:
            pin = False
            continue
        found = inconsistencies(hub)
        fresh, seen = found - seen, found
        is_last = attempt == ATTEMPTS - 1
        if not fresh or (is_last and lister.is_one_moment):
            hub.facts = ExportFacts(possible_versions(hub, served_versions(server)))
            return hub
        time.sleep(0 if is_last else PAUSE_SECONDS)
    detail = f" ({join_truncated(sorted(fresh), 1)})" if fresh else ""
    raise CannotRun(f"the hub kept changing during {ATTEMPTS} attempts to read it{detail}", "try again in a minute")


class _Lister:
    """One reading of all kinds. They share one etcd, so the first list's resourceVersion can pin the others."""

    def __init__(self, server: ApiServer, pin: bool):
        self._server, self._pin = server, pin
        self._contents = Contents()
        self._first: tuple[str, datetime] | None = None
        self.is_one_moment = pin

    def hub(self) -> Hub:
        for resource in RESOURCES:
            if not any(self._list(resource, version) for version in _VERSIONS) and resource.kind in _ON_EVERY_HUB:
                message = f"{self._server.address} is no KubeFleet hub: it does not serve {resource.plural}"
                raise CannotRun(message, "choose the hub's context with --context")
        assert self._first is not None
        return Hub.of(self._contents.objects, self._first[1], frozenset(TYPES))

    def _list(self, resource: Resource, version: str) -> bool:
        """Adds a kind's objects. False if the hub does not serve it in this version."""
        path = f"/apis/{resource.group}/{version}/{resource.plural}"
        limit = SNAPSHOT_PAGE_SIZE if resource.kind.endswith("ResourceSnapshot") else PAGE_SIZE
        pinned = self._first[0] if self._first and self._pin else ""
        response = self._server.get(path, limit=limit, resourceVersion=pinned, resourceVersionMatch=pinned and "Exact")
        if response.status == 404 or (response.status == 403 and self._is_unserved(resource, version)):
            return False
        if pinned and response.status in (400, 422, 500, 504):
            raise _Expired
        while next_page := self._add_page(resource, response):
            response = self._server.get(path, limit=limit, **{"continue": next_page})
        return True

    def _add_page(self, resource: Resource, response: Response) -> str:
        """Adds a page's objects, and gives the token of the next."""
        what = f"{resource.plural}.{resource.group}"
        if response.status == 410:
            raise _Expired
        if response.status == 403:
            hint = "allow `list` on every fleet kind, in all namespaces; deploy/rbac.yaml has the ClusterRole"
            raise CannotRun(f"the hub forbids listing {what}: {response.explanation}", hint)
        if response.status != 200:
            raise CannotRun(f"the hub could not list {what}: {response.explanation}", "try again in a minute")
        known = len(self._contents.objects)
        try:
            version, next_page = read_page(response.body, self._contents)
            check_depth(self._contents.objects[known:])
        except (ExportFault, msgspec.DecodeError, UnicodeError, RecursionError) as error:
            hint = "see whether the kubeconfig names the hub's API server, and whether a later release reads this hub"
            raise CannotRun(f"cannot read the hub's list of {what}: {error}", hint) from None
        self._first = self._first or (version, response.time)
        self.is_one_moment &= bool(version) and version == self._first[0]
        return next_page

    def _is_unserved(self, resource: Resource, version: str) -> bool:
        """Whether the hub lacks a kind. Permission is checked before existence, so it can be forbidden too."""
        response = self._server.get(f"/apis/{resource.group}/{version}")
        with suppress(ValueError, KeyError, TypeError):
            return all(served["name"] != resource.plural for served in json.loads(response.body)["resources"])
        return response.status == 404
