"""What `export` wrote or kept."""

import json

from reconciler.api.hub import Hub
from reconciler.model.words import count, timestamp


def export_view(hub: Hub, folder: str, written: bool, output: str) -> str:
    taken_at, bindings = timestamp(hub.taken_at), sum(map(len, hub.bindings.values()))
    sizes = {"cluster": len(hub.clusters), "placement": len(hub.placements), "binding": bindings, "run": len(hub.runs)}
    if output == "json":
        facts = {"formatVersion": 1, "path": folder, "written": written, "takenAt": taken_at}
        return json.dumps(facts | {noun + "s": number for noun, number in sizes.items()}, indent=2)
    if not written:
        return f"Kept {folder}/: since {taken_at} only heartbeats have moved."
    return f"Wrote {folder}/: {', '.join(count(number, noun) for noun, number in sizes.items())}, as of {taken_at}."
