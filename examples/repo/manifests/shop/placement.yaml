# Every cluster gets the namespace shop. External leaves the rollout to update runs.
apiVersion: placement.kubernetes-fleet.io/v1beta1
kind: ClusterResourcePlacement
metadata:
  name: shop
spec:
  resourceSelectors:
  - group: ''
    version: v1
    kind: Namespace
    name: shop
  policy:
    placementType: PickAll
  strategy:
    type: External
---
# Clusters in prod run more replicas.
apiVersion: placement.kubernetes-fleet.io/v1beta1
kind: ResourceOverride
metadata:
  name: scale
  namespace: shop
spec:
  placement:
    name: shop
  resourceSelectors:
  - group: apps
    version: v1
    kind: Deployment
    name: web
  policy:
    overrideRules:
    - clusterSelector:
        clusterSelectorTerms:
        - labelSelector:
            matchLabels:
              env: prod
      jsonPatchOverrides:
      - op: replace
        path: /spec/replicas
        value: 6
