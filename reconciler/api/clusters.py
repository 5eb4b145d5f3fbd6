"""MemberCluster."""

from reconciler.api.meta import CLUSTER_GROUP, Condition, FleetObject, Json, Key, Ref, Time, Wire

MEMBER_AGENT = "MemberAgent"


class Taint(Wire, frozen=True):
    key: str
    effect: str
    value: str | None = None


class MemberClusterSpec(Wire, frozen=True):
    identity: Json | None = None
    heartbeat_period_seconds: int | None = None
    taints: tuple[Taint, ...] | None = None
    delete_options: Json | None = None


class AgentStatus(Wire, frozen=True):
    type: str
    conditions: tuple[Condition, ...] = ()
    last_received_heartbeat: Time | None = None


class Property(Wire, frozen=True):
    value: str


class ResourceUsage(Wire, frozen=True):
    capacity: dict[str, str | int] = {}
    allocatable: dict[str, str | int] = {}
    available: dict[str, str | int] = {}


class MemberClusterStatus(Wire, frozen=True):
    conditions: tuple[Condition, ...] = ()
    agent_status: tuple[AgentStatus, ...] = ()
    properties: dict[str, Property] = {}
    resource_usage: ResourceUsage = ResourceUsage()
    namespaces: dict[str, str] | None = None

    @property
    def member_agent(self) -> AgentStatus | None:
        return next((agent for agent in self.agent_status if agent.type == MEMBER_AGENT), None)


class MemberCluster(FleetObject, frozen=True):
    GROUP = CLUSTER_GROUP
    CLUSTER_KIND = "MemberCluster"

    spec: MemberClusterSpec = MemberClusterSpec()
    status: MemberClusterStatus = MemberClusterStatus()

    @property
    def labels(self) -> dict[str, str]:
        return self.metadata.labels


def cluster_key(name: str) -> Key:
    return MemberCluster.key_for(Ref("", name))
