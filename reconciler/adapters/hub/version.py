"""Which KubeFleet a hub runs."""

import re

from reconciler.adapters.hub.connection import Server
from reconciler.api.meta import PLACEMENT_GROUP
from reconciler.api.versions import TAGS, known_tag

_AGENT_IMAGE = re.compile(rb'"image":\s*"[^"]*kubefleet[^"]*/hub-agent:([^"@]+)')


def hub_version(server: Server) -> str | None:
    """By the agent's image, which needs leave to list Deployments; else by a kind that only the first release lacks.

    Azure's own images are left out: their tags count differently.
    """
    agents = server.get("/apis/apps/v1/deployments", labelSelector="app.kubernetes.io/name=hub-agent")
    tags = {known_tag(tag.decode(errors="replace")) for tag in _AGENT_IMAGE.findall(agents.body)}
    if agents.status == 200 and len(tags) == 1 and None not in tags:
        return tags.pop()
    kinds = server.get(f"/apis/{PLACEMENT_GROUP}/v1beta1")
    return TAGS[0] if kinds.status == 200 and b'"resourceplacements"' not in kinds.body else None
