formatVersion: 1
kind: ClusterResourcePlacement
name: shop
inGit: true
onHub: true
external: true
fullyScheduled: true
complete: true
policySnapshotIndex: "1"
resourceSnapshotIndex: "1"
content: unchanged
conditions:
- type: ClusterResourcePlacementScheduled
  status: "True"
  reason: SchedulingPolicyFulfilled
  since: "2026-12-25T10:51:40Z"
- type: ClusterResourcePlacementRolloutStarted
  status: "True"
  reason: RolloutStarted
  since: "2026-12-25T10:54:53Z"
- type: ClusterResourcePlacementOverridden
  status: "True"
  reason: OverriddenSucceeded
  since: "2026-12-25T10:56:06Z"
- type: ClusterResourcePlacementWorkSynchronized
  status: "True"
  reason: WorkSynchronized
  since: "2026-12-25T10:56:06Z"
- type: ClusterResourcePlacementApplied
  status: "True"
  reason: ApplySucceeded
  since: "2026-12-25T10:56:06Z"
- type: ClusterResourcePlacementAvailable
  status: "True"
  reason: ResourceAvailable
  since: "2026-12-25T10:56:06Z"
events:
- event: PlacementRolloutStarted
  generation: 2
  resourceSnapshotIndex: "1"
  at: "2026-12-25T10:54:53Z"
- event: PlacementOverriddenSucceeded
  generation: 2
  resourceSnapshotIndex: "1"
  at: "2026-12-25T10:56:06Z"
- event: PlacementWorkSynchronized
  generation: 2
  resourceSnapshotIndex: "1"
  at: "2026-12-25T10:56:06Z"
- event: PlacementApplied
  generation: 2
  resourceSnapshotIndex: "1"
  at: "2026-12-25T10:56:06Z"
- event: PlacementAvailable
  generation: 2
  resourceSnapshotIndex: "1"
  at: "2026-12-25T10:56:06Z"
- event: PlacementRolloutCompleted
  generation: 2
  resourceSnapshotIndex: "1"
  at: "2026-12-25T10:56:06Z"
clusters:
- condition: Available
  status: "True"
  reason: AllWorkAreAvailable
  resourceSnapshot: shop-1-snapshot
  names:
  - canary-eu
  - canary-us
  - staging-1
- condition: Available
  status: "True"
  reason: AllWorkAreAvailable
  resourceSnapshot: shop-1-snapshot
  overrides:
  - shop/scale-0
  names:
  - prod-eu
  - prod-us
