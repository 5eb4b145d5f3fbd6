"""Which KubeFleet a hub runs, by discovery and OpenAPI, which every account may read."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import msgspec

from reconciler.adapters.hub.connection import HubClient
from reconciler.api.meta import PLACEMENT_GROUP
from reconciler.api.placements import WITH_SELECTORS, Placement
from reconciler.api.runs import INITIALIZE, RUN, Run
from reconciler.api.version_signs import Sign, narrowed
from reconciler.api.versions import TAGS


class _Schema(msgspec.Struct):
    properties: "dict[str, _Schema]" = {}
    items: "_Schema | None" = None
    enum: list[Any] = []

    def field(self, *names: str) -> "_Schema":
        """The schema at a path that passes through lists. Empty if there is no such field."""
        schema = self
        for name in names:
            schema = (schema.items or schema).properties.get(name, _Schema())
        return schema


class _Components(msgspec.Struct):
    schemas: dict[str, _Schema]


class _OpenApi(msgspec.Struct):
    components: _Components


class _Resource(msgspec.Struct):
    kind: str


class _Discovery(msgspec.Struct):
    resources: list[_Resource]


def served_versions(server: HubClient) -> tuple[str, ...]:
    """The tags whose CRDs are like the hub's. What the server does not show rules out none."""
    return narrowed(TAGS, _signs(server))


def _signs(server: HubClient) -> Iterator[Sign]:
    if kinds := _kinds(server, "v1beta1"):
        yield Sign("namespaced_kinds", Placement.NAMESPACED_KIND in kinds)
    specs = _specs(server)
    run, placement = (specs.get(type_.CLUSTER_KIND, _Schema()) for type_ in (Run, Placement))
    if run.properties:
        states = run.field("state").enum
        yield Sign("run_states_are_verbs", INITIALIZE in states)
        yield Sign("run_state", RUN in states)
        if kinds := _kinds(server, "v1"):
            yield Sign("runs_in_v1", Run.CLUSTER_KIND in kinds)
    if placement.properties:
        scopes = placement.field("resourceSelectors", "selectionScope").enum
        yield Sign("namespace_with_selectors", WITH_SELECTORS in scopes)
        spread = placement.field("policy", "topologySpreadConstraints", "whenUnsatisfiable")
        yield Sign("policy_rules_in_schema", bool(spread.enum))


def _kinds(server: HubClient, version: str) -> set[str]:
    with suppress(msgspec.DecodeError):
        discovery = msgspec.json.decode(server.get(f"/apis/{PLACEMENT_GROUP}/{version}").body, type=_Discovery)
        return {resource.kind for resource in discovery.resources}
    return set()


def _specs(server: HubClient) -> dict[str, _Schema]:
    """The schema of each kind's `spec` in v1beta1."""
    with suppress(msgspec.DecodeError):
        document = msgspec.json.decode(server.get(f"/openapi/v3/apis/{PLACEMENT_GROUP}/v1beta1").body, type=_OpenApi)
        return {name.rpartition(".")[2]: schema.field("spec") for name, schema in document.components.schemas.items()}
    return {}
