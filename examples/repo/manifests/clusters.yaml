# The label env decides a cluster's stage, and order its turn in that stage.
apiVersion: cluster.kubernetes-fleet.io/v1beta1
kind: MemberCluster
metadata:
  name: staging-1
  labels:
    env: staging
    region: eu
    order: '1'
spec:
  identity:
    kind: ServiceAccount
    name: agent-staging-1
    namespace: fleet-system
---
apiVersion: cluster.kubernetes-fleet.io/v1beta1
kind: MemberCluster
metadata:
  name: canary-us
  labels:
    env: canary
    region: us
    order: '1'
spec:
  identity:
    kind: ServiceAccount
    name: agent-canary-us
    namespace: fleet-system
---
apiVersion: cluster.kubernetes-fleet.io/v1beta1
kind: MemberCluster
metadata:
  name: canary-eu
  labels:
    env: canary
    region: eu
    order: '2'
spec:
  identity:
    kind: ServiceAccount
    name: agent-canary-eu
    namespace: fleet-system
---
apiVersion: cluster.kubernetes-fleet.io/v1beta1
kind: MemberCluster
metadata:
  name: prod-eu
  labels:
    env: prod
    region: eu
    order: '9'
spec:
  identity:
    kind: ServiceAccount
    name: agent-prod-eu
    namespace: fleet-system
---
apiVersion: cluster.kubernetes-fleet.io/v1beta1
kind: MemberCluster
metadata:
  name: prod-us
  labels:
    env: prod
    region: us
    order: '9'
spec:
  identity:
    kind: ServiceAccount
    name: agent-prod-us
    namespace: fleet-system
---
apiVersion: cluster.kubernetes-fleet.io/v1beta1
kind: MemberCluster
metadata:
  name: prod-ap
  labels:
    env: prod
    region: ap
    order: '10'
spec:
  identity:
    kind: ServiceAccount
    name: agent-prod-ap
    namespace: fleet-system
