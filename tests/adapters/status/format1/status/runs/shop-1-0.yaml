formatVersion: 1
kind: ClusterStagedUpdateRun
name: shop-1-0
uid: e133b7d0-5877-4171-9251-aba0a3128c20
placement: shop
strategy: rings
inGit: true
onHub: true
state: Run
generation: 5
verdict: succeeded
finished: true
policySnapshotIndex: "0"
resourceSnapshotIndex: "0"
conditions:
- type: Initialized
  status: "True"
  reason: UpdateRunInitializedSuccessfully
  since: "2026-12-25T10:51:45Z"
- type: Progressing
  status: "False"
  reason: UpdateRunSucceeded
  since: "2026-12-25T10:53:15Z"
- type: Succeeded
  status: "True"
  reason: UpdateRunSucceeded
  since: "2026-12-25T10:53:15Z"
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
    - prod-ap
timeline:
- event: created
  at: "2026-12-25T10:51:45Z"
  uid: e133b7d0-5877-4171-9251-aba0a3128c20
- event: initialized
  at: "2026-12-25T10:51:45Z"
  resourceSnapshotIndex: "0"
- event: stage-started
  at: "2026-12-25T10:51:50Z"
  stage: staging
- event: cluster-started
  at: "2026-12-25T10:51:50Z"
  stage: staging
  clusters:
  - staging-1
- event: cluster-succeeded
  at: "2026-12-25T10:52:05Z"
  stage: staging
  clusters:
  - staging-1
- event: wait-elapsed
  at: "2026-12-25T10:52:10Z"
  stage: staging
  gate: after
- event: stage-succeeded
  at: "2026-12-25T10:52:10Z"
  stage: staging
- event: stage-started
  at: "2026-12-25T10:52:11Z"
  stage: canary
- event: cluster-started
  at: "2026-12-25T10:52:11Z"
  stage: canary
  clusters:
  - canary-us
  - canary-eu
- event: cluster-succeeded
  at: "2026-12-25T10:52:26Z"
  stage: canary
  clusters:
  - canary-us
  - canary-eu
- event: approval-requested
  at: "2026-12-25T10:52:26Z"
  stage: canary
  gate: after
  request: shop-1-0-after-canary
- event: approved
  at: "2026-12-25T10:52:29Z"
  stage: canary
  gate: after
  request: shop-1-0-after-canary
  reason: Reviewed
- event: stage-succeeded
  at: "2026-12-25T10:52:29Z"
  stage: canary
- event: stage-started
  at: "2026-12-25T10:52:29Z"
  stage: prod
- event: cluster-started
  at: "2026-12-25T10:52:29Z"
  stage: prod
  clusters:
  - prod-eu
  overrides:
  - shop/scale-0
- event: cluster-succeeded
  at: "2026-12-25T10:52:30Z"
  stage: prod
  clusters:
  - prod-eu
- event: cluster-started
  at: "2026-12-25T10:52:30Z"
  stage: prod
  clusters:
  - prod-us
  overrides:
  - shop/scale-0
- event: cluster-started
  at: "2026-12-25T10:52:31Z"
  stage: prod
  clusters:
  - prod-ap
  overrides:
  - shop/scale-0
- event: cluster-succeeded
  at: "2026-12-25T10:52:32Z"
  stage: prod
  clusters:
  - prod-ap
- event: stopping
  at: "2026-12-25T10:52:54Z"
- event: cluster-succeeded
  at: "2026-12-25T10:53:11Z"
  stage: prod
  clusters:
  - prod-us
- event: stopped
  at: "2026-12-25T10:53:11Z"
- event: resumed
  at: "2026-12-25T10:53:15Z"
- event: stage-succeeded
  at: "2026-12-25T10:53:15Z"
  stage: prod
- event: succeeded
  at: "2026-12-25T10:53:15Z"
