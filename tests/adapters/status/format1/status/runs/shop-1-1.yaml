formatVersion: 1
kind: ClusterStagedUpdateRun
name: shop-1-1
uid: 7e45167a-f85a-4751-b30b-dc5d78f3b101
placement: shop
strategy: rings
inGit: true
onHub: true
state: Run
generation: 3
verdict: succeeded
finished: true
policySnapshotIndex: "1"
resourceSnapshotIndex: "1"
conditions:
- type: Initialized
  status: "True"
  reason: UpdateRunInitializedSuccessfully
  since: "2026-12-25T10:53:50Z"
- type: Progressing
  status: "False"
  reason: UpdateRunSucceeded
  since: "2026-12-25T10:56:23Z"
- type: Succeeded
  status: "True"
  reason: UpdateRunSucceeded
  since: "2026-12-25T10:56:23Z"
stages:
- name: staging
  state: succeeded
  after:
  - wait 5s
  clusters:
  - state: succeeded
    names:
    - staging-1
- name: canary
  state: succeeded
  concurrency: 2
  after:
  - approval
  clusters:
  - state: succeeded
    names:
    - canary-us
    - canary-eu
- name: prod
  state: succeeded
  concurrency: 2
  clusters:
  - state: succeeded
    overrides:
    - shop/scale-0
    names:
    - prod-eu
    - prod-us
emptied:
- state: succeeded
  names:
  - prod-ap
timeline:
- event: created
  at: "2026-12-25T10:53:50Z"
  uid: 7e45167a-f85a-4751-b30b-dc5d78f3b101
- event: initialized
  at: "2026-12-25T10:53:50Z"
  resourceSnapshotIndex: "1"
- event: stage-started
  at: "2026-12-25T10:53:59Z"
  stage: staging
- event: cluster-started
  at: "2026-12-25T10:53:59Z"
  stage: staging
  clusters:
  - staging-1
- event: cluster-succeeded
  at: "2026-12-25T10:54:14Z"
  stage: staging
  clusters:
  - staging-1
- event: wait-elapsed
  at: "2026-12-25T10:54:19Z"
  stage: staging
  gate: after
- event: stage-succeeded
  at: "2026-12-25T10:54:19Z"
  stage: staging
- event: stage-started
  at: "2026-12-25T10:54:19Z"
  stage: canary
- event: cluster-started
  at: "2026-12-25T10:54:19Z"
  stage: canary
  clusters:
  - canary-us
  - canary-eu
- event: cluster-succeeded
  at: "2026-12-25T10:54:49Z"
  stage: canary
  clusters:
  - canary-us
  - canary-eu
- event: approval-requested
  at: "2026-12-25T10:54:49Z"
  stage: canary
  gate: after
  request: shop-1-1-after-canary
- event: approved
  at: "2026-12-25T10:54:52Z"
  stage: canary
  gate: after
  request: shop-1-1-after-canary
  reason: Reviewed
- event: stage-succeeded
  at: "2026-12-25T10:54:53Z"
  stage: canary
- event: stage-started
  at: "2026-12-25T10:54:53Z"
  stage: prod
- event: cluster-started
  at: "2026-12-25T10:54:53Z"
  stage: prod
  clusters:
  - prod-eu
  - prod-us
  overrides:
  - shop/scale-0
- event: cluster-succeeded
  at: "2026-12-25T10:56:08Z"
  stage: prod
  clusters:
  - prod-eu
  - prod-us
- event: stage-succeeded
  at: "2026-12-25T10:56:08Z"
  stage: prod
- event: stage-started
  at: "2026-12-25T10:56:08Z"
  stage: kubernetes-fleet.io/deleteStage
- event: cluster-emptying
  at: "2026-12-25T10:56:08Z"
  stage: kubernetes-fleet.io/deleteStage
  clusters:
  - prod-ap
- event: cluster-emptied
  at: "2026-12-25T10:56:23Z"
  stage: kubernetes-fleet.io/deleteStage
  clusters:
  - prod-ap
- event: stage-succeeded
  at: "2026-12-25T10:56:23Z"
  stage: kubernetes-fleet.io/deleteStage
- event: succeeded
  at: "2026-12-25T10:56:23Z"
