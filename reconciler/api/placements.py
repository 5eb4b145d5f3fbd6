"""ClusterResourcePlacement and ResourcePlacement."""

from msgspec.structs import replace

from reconciler.api.meta import Condition, ConditionsOnly, FleetObject, Json, Wire
from reconciler.api.policy import Policy
from reconciler.api.selectors import LabelSelector

# The selection scopes of a Namespace selector.
NAMESPACE_ONLY = "NamespaceOnly"
WITH_RESOURCES = "NamespaceWithResources"
WITH_SELECTORS = "NamespaceWithResourceSelectors"


class ResourceSelector(Wire, frozen=True):
    group: str
    version: str
    kind: str
    name: str | None = None
    label_selector: LabelSelector | None = None
    selection_scope: str | None = None

    @property
    def is_namespace(self) -> bool:
        return (self.group, self.version, self.kind) == ("", "v1", "Namespace")


class ServerSideApplyConfig(Wire, frozen=True):
    force: bool | None = None


class ApplyStrategy(Wire, frozen=True):
    allow_co_ownership: bool | None = None
    comparison_option: str | None = None
    server_side_apply_config: ServerSideApplyConfig | None = None
    type: str | None = None
    when_to_apply: str | None = None
    when_to_take_over: str | None = None

    def as_stored(self) -> "ApplyStrategy":
        """The form in which Go holds it, where an absent boolean and false are the same."""
        config = self.server_side_apply_config
        return replace(
            self,
            allow_co_ownership=self.allow_co_ownership or None,
            server_side_apply_config=ServerSideApplyConfig(bool(config.force)) if config else None,
        )

    def defaulted(self) -> "ApplyStrategy":
        implied = ServerSideApplyConfig() if self.type == "ServerSideApply" else None
        return replace(
            self,
            type=self.type or "ClientSideApply",
            comparison_option=self.comparison_option or "PartialComparison",
            when_to_apply=self.when_to_apply or "Always",
            when_to_take_over=self.when_to_take_over or "Always",
            server_side_apply_config=self.server_side_apply_config or implied,
        ).as_stored()


class RollingUpdate(Wire, frozen=True):
    max_unavailable: int | str | None = None
    max_surge: int | str | None = None
    unavailable_period_seconds: int | None = None


class RolloutStrategy(Wire, frozen=True):
    type: str | None = None
    rolling_update: RollingUpdate | None = None
    apply_strategy: ApplyStrategy | None = None
    delete_strategy: Json | None = None
    report_back_strategy: Json | None = None


class PlacementSpec(Wire, frozen=True):
    resource_selectors: tuple[ResourceSelector, ...]
    policy: Policy | None = None
    strategy: RolloutStrategy | None = None
    revision_history_limit: int | None = None
    status_reporting_scope: str | None = None


class Placement(FleetObject, frozen=True):
    CLUSTER_KIND = "ClusterResourcePlacement"
    NAMESPACED_KIND = "ResourcePlacement"

    spec: PlacementSpec
    # The rest of the hub's status is half of a large export, and we compute it ourselves.
    status: ConditionsOnly = ConditionsOnly()

    @property
    def policy(self) -> Policy:
        return self.spec.policy or Policy()

    @property
    def is_external(self) -> bool:
        return self.spec.strategy is not None and self.spec.strategy.type == "External"

    @property
    def apply_strategy(self) -> ApplyStrategy | None:
        return self.spec.strategy.apply_strategy if self.spec.strategy else None

    @property
    def reports_diff(self) -> bool:
        return self.apply_strategy is not None and self.apply_strategy.type == "ReportDiff"

    @property
    def reports_into_namespace(self) -> bool:
        return self.spec.status_reporting_scope == "NamespaceAccessible"

    @property
    def has_applied_nothing(self) -> bool:
        """Whether it has always only reported differences. What it applied before a switch stays its own."""
        return self.reports_diff and self.metadata.generation <= 1

    @property
    def history_limit(self) -> int:
        return self.spec.revision_history_limit or 10


class NamespacedName(Wire, frozen=True):
    name: str
    namespace: str


class ResourceIdentifier(Wire, frozen=True):
    kind: str
    name: str
    version: str
    group: str = ""
    namespace: str = ""


class ClusterPlacementStatus(Wire, frozen=True):
    cluster_name: str = ""
    conditions: tuple[Condition, ...] = ()
    observed_resource_index: str = ""
    applicable_cluster_resource_overrides: tuple[str, ...] = ()
    applicable_resource_overrides: tuple[NamespacedName, ...] = ()
    failed_placements: tuple[Json, ...] = ()
    drifted_placements: tuple[Json, ...] = ()
    diffed_placements: tuple[Json, ...] = ()


class PlacementStatus(Wire, frozen=True):
    conditions: tuple[Condition, ...] = ()
    observed_resource_index: str = ""
    selected_resources: tuple[ResourceIdentifier, ...] = ()
    placement_statuses: tuple[ClusterPlacementStatus, ...] = ()
