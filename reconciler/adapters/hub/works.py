"""Lists a hub's Works: the metadata of all, and the whole of those that may differ from what their bindings name."""

from collections.abc import Callable, Iterator
from itertools import groupby

import msgspec
from msgspec.structs import replace

from reconciler.adapters.export.objects import WorkDecoder
from reconciler.api.export_command import WORKS
from reconciler.api.hub import Hub
from reconciler.api.meta import Json, Meta, Ref, Time, Wire, dig
from reconciler.api.works import PARENT_BINDING, Work
from reconciler.planner.members.telling_works import TellingWorks

# For one request, which names them in its URL. A Work can be a megabyte.
BINDINGS_AT_ONCE = 50

# Gives the items of a list, page by page: those at a path, with a label selector or else with their metadata alone.
Items = Callable[[str, str], Iterator[msgspec.Raw]]


class _Manager(Wire, frozen=True):
    time: Time | None = None
    fields_v1: Json = {}


class _ManagedMeta(Meta, frozen=True):
    managed_fields: tuple[_Manager, ...] = ()


class _Listed(Wire, frozen=True):
    metadata: _ManagedMeta


def read_works(hub: Hub, items: Items) -> dict[Ref, tuple[Work, ...]]:
    """The telling Works. The server lists by namespace, so only one cluster's are in memory at a time."""
    telling, root = TellingWorks(hub), f"/apis/{WORKS.group}/v1beta1"
    outlines = map(_outline, items(f"{root}/{WORKS.plural}", ""))
    # A selector across namespaces would have the server read every Work for each request.
    in_doubt = [
        (namespace, [binding.name for binding in telling.in_doubt(works)])
        for namespace, works in groupby(outlines, lambda work: work.metadata.namespace)
    ]
    for namespace, bindings in in_doubt:
        # Bindings in two namespaces can have one name.
        names = sorted(set(bindings))
        for start in range(0, len(names), BINDINGS_AT_ONCE):
            selector = f"{PARENT_BINDING} in ({','.join(names[start : start + BINDINGS_AT_ONCE])})"
            telling.add(map(WorkDecoder().decode, items(f"{root}/namespaces/{namespace}/{WORKS.plural}", selector)))
    return telling.kept


def _outline(item: msgspec.Raw) -> Work:
    """A Work's metadata, dated when its manifests were last written. Undated if the hub was not their only writer."""
    meta = msgspec.json.decode(item, type=_Listed).metadata
    # One whose manifests another has replaced is left with an empty entry.
    times = [entry.time for entry in meta.managed_fields if dig(entry.fields_v1, "f:spec", "f:workload") is not None]
    return Work(replace(meta, creation_timestamp=times[0] if len(times) == 1 else None, managed_fields=()))
